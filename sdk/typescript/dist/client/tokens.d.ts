/**
 * A JWT, or a function that gets a new one. The function is called for the first token, when three
 * quarters of a token's time have gone, and when the manager refuses one; never twice at once.
 */
export type Token = string | (() => string | Promise<string>);
/** Keeps a caller's token fresh. */
export declare class Tokens {
    #private;
    constructor(source: Token | undefined);
    get renewable(): boolean;
    /** Milliseconds until `get` asks for a new token. */
    get freshFor(): number;
    /** The token to send, or undefined for an anonymous caller. */
    get(): Promise<string | undefined>;
    /** Forgets a token that the manager has refused, unless it has been replaced already. */
    refuse(token: string | undefined): void;
}
