import { Problem } from "../problem.js";
import type { Abortable } from "../wait.js";
export declare const maxSave: number;
export declare const maxFrame: number;
/** A frame from the manager. `text` has its saves as they were sent. */
export interface Message {
    type: string;
    id?: unknown;
    code?: string;
    detail?: string;
    field?: string;
    text: string;
}
/** A message that is sent until it is answered. */
export interface Request<T> extends Abortable {
    message: {
        type: string;
    } & Record<string, unknown>;
    /** The type that answers it. `done` has none: it ends with the instance. */
    reply?: string;
    /** Reads the reply before the link reads on. */
    accept(reply: Message): T;
    /** Once sent, it ignores its signal until it is answered, so that the next cannot overtake it. */
    ordered?: boolean;
    /** It fails with "unavailable" where another would wait, or be sent again. */
    once?: boolean;
    /** Set once an attempt may have taken effect without an answer that says so. */
    unsure?: boolean;
}
/** Milliseconds with jitter, so that a restarted manager does not get every game at once. */
export declare function backoff(failures: number): number;
export declare function checkSize(what: string, text: string, limit: number): void;
export declare function refusal({ code, detail, field }: Message): Problem;
/** The requests that have no answer yet, through one socket after another. */
export declare class Requests {
    #private;
    call<T>(request: Request<T>): Promise<T>;
    /** Hands a message to the request that it answers, and says whether there is one. */
    deliver(message: Message): boolean;
    /** Sends all that waits, oldest first, and each later request. */
    up(send: (frame: string) => void): void;
    down(): void;
    /** Fails all requests, now and from now on. */
    end(why: Problem): void;
}
