/** JSON that is kept as text, so that a save comes back as it was sent, with no number rounded. */
export declare class Json {
    /** The text, without white space between its tokens. */
    readonly text: string;
    constructor(text: string);
    /** Encodes a value, which may hold bigints and other Json. What JSON.stringify would lose is refused. */
    static of(value: unknown): Json;
    /** The value, which is null if nothing was saved. With `bigint`, integers past 2^53 - 1 are bigints. */
    parse<T = unknown>({ bigint }?: {
        bigint?: boolean | undefined;
    }): T | null;
    toJSON(): unknown;
}
/** JSON.stringify for values that may hold bigints and Json. */
export declare function stringify(value: unknown): string;
/** Takes one member out of the text of a valid JSON object. A missing one is null. */
export declare function member(object: string, name: string): Json;
