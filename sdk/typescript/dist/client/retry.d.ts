import { Problem } from "../problem.js";
export declare const attempts = 4;
export declare function isTransient(error: unknown): error is Problem;
/** Milliseconds before the next attempt: exponential, with jitter, and no less than Retry-After. */
export declare function backoff(failures: number, retryAfter?: number): number;
/** Repeats a call after a transient failure, a few times at most. */
export declare function repeat<T>(call: () => Promise<T>, signal?: AbortSignal): Promise<T>;
