/** What every call takes. */
export interface Abortable {
    /** Ends the call, which then throws the signal's reason. */
    signal?: AbortSignal;
}
export type Timer = ReturnType<typeof setTimeout>;
/** Waits for work as long as signal allows. The work itself goes on. */
export declare function until<T>(work: Promise<T>, signal?: AbortSignal): Promise<T>;
export declare function sleep(ms: number, signal?: AbortSignal): Promise<void>;
/** Runs work with a signal that ends with the caller's, or after ms. */
export declare function within<T>(ms: number, signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
/** Reads a Retry-After header, of seconds or a date, as at most `most` seconds. Anything else is 0. */
export declare function retryAfterOf(header: string | null | undefined, most: number): number;
