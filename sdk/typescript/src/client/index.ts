export { Json } from "../json.js";
export { codeOf, Problem } from "../problem.js";
export { sleep, type Abortable } from "../wait.js";
export type * from "../wire.js";
export { Client, type ClientOptions, type PageOptions, type WaitOptions } from "./client.js";
export type { PartyCalls } from "./party.js";
export type { Progress, SeatOptions } from "./seat.js";
export type { Token } from "./tokens.js";
export type { Watch, WatchOptions } from "./watch.js";
