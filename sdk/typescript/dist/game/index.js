export { Json } from "../json.js";
export { codeOf, Problem } from "../problem.js";
export { bindAddress, fromEnv, port } from "./env.js";
export { Server } from "./server.js";
