export { Json } from "../json.js";
export { codeOf, Problem } from "../problem.js";
export { sleep } from "../wait.js";
export { Client } from "./client.js";
