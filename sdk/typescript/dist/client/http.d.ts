import { type Abortable } from "../wait.js";
import type { Page, Save } from "../wire.js";
import type { Tokens } from "./tokens.js";
/** Shared by the clients that `as` makes from one another. */
export interface Manager {
    readonly url: string;
    /** Whether it has ever answered, which tells an outage from a wrong URL. */
    answered: boolean;
}
export interface Call extends Abortable {
    method: string;
    /** From the manager's URL on, with the query. */
    path: string;
    headers?: Record<string, string>;
    body?: string;
    /** Seconds for which the manager may hold the call. */
    wait?: number;
}
export interface PageOptions extends Abortable {
    limit?: number;
    cursor?: string;
}
export interface Answer {
    status: number;
    text: string;
    retryAfter?: number;
}
/** Makes a path under /v1 in which each part stays one segment. */
export declare function route(parts: string[], query?: object): string;
export declare function decode<T>({ text, status }: Answer): T;
/** Calls one manager as one caller. */
export declare class Http {
    #private;
    readonly manager: Manager;
    readonly tokens: Tokens;
    constructor(manager: Manager, tokens: Tokens);
    /** Makes a call that is safe to repeat, and decodes its answer. */
    fetch<T>(call: Call): Promise<T>;
    /** Reads a save, whose data keeps its text. */
    fetchSave<T extends Save>(path: string, signal: AbortSignal | undefined): Promise<T>;
    /** Reads the next page of a list that has any items. It may be short and still have a next one. */
    page<T>(parts: string[], query: object, { limit, cursor, signal }: PageOptions): Promise<Page<T>>;
    /** Yields a whole list, reading each page when it is needed. */
    all<T>(parts: string[], query: object, signal: AbortSignal | undefined): AsyncGenerator<T, void>;
    /** Makes one attempt, and a second with a new token if the first was refused. */
    send(call: Call): Promise<Answer>;
}
