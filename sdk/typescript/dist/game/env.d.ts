import type { Assignment } from "./messages.js";
/** Reads the assignment that the manager puts in a game's environment. */
export declare function fromEnv(): Assignment;
/** The number to listen on for one of the build's ports: "game" reads PORT_GAME. */
export declare function port(name: string): number;
/** The address to listen on, or undefined for every address, as Node's servers take it. */
export declare function bindAddress(): string | undefined;
