/** A refusal by the manager or, with the code "unreachable", a failure to get its answer. */
export declare class Problem extends Error {
    /** The stable name of the refusal, such as "wrong_password". */
    readonly code: string;
    /** The cause and the remedy, for people. */
    readonly detail: string;
    readonly name = "Problem";
    /** The HTTP status, or 0 if there was none. */
    readonly status: number;
    /** Seconds to wait before trying again, if the manager said. */
    readonly retryAfter?: number;
    /** The key at fault, such as saves[1] of a commit. */
    readonly field?: string;
    constructor(
    /** The stable name of the refusal, such as "wrong_password". */
    code: string, 
    /** The cause and the remedy, for people. */
    detail: string, more?: {
        status?: number;
        retryAfter?: number;
        field?: string;
        cause?: unknown;
    });
    /** Whether the same call may succeed later. */
    get passing(): boolean;
}
/** Gives a Problem's code, and "" for any other error. */
export declare function codeOf(error: unknown): string;
/** Refuses a mistyped key, which plain JavaScript would let pass. */
export declare function checkKeys<T extends object>(what: string, value: T, known: (keyof T & string)[]): void;
/** Checks a manager's URL, and returns it with its path prefix and no closing slash. */
export declare function baseOf(url: string): string;
