export { Json } from "../json.js";
export { codeOf, Problem } from "../problem.js";
export type { Abortable } from "../wait.js";
export type { Connection, Save, Scope, TopicScope } from "../wire.js";
export type { BinarySave } from "./binary.js";
export { bindAddress, fromEnv, port } from "./env.js";
export type * from "./messages.js";
export { Server, type Part, type PlayerSave, type ServerOptions, type Trip } from "./server.js";
