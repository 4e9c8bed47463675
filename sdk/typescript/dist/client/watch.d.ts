import type { Event } from "../wire.js";
import type { Tokens } from "./tokens.js";
export interface WatchOptions {
    /** Gets each event, and a `resync` on connecting and whenever some may have been missed. */
    onEvent: (event: Event) => void;
    /** Hears that the socket has come up or gone down, or that the first dial has failed. */
    onOnline?: (online: boolean) => void;
}
/** A socket to /v1/events, which redials and renews its token until it is closed. */
export declare class Watch {
    #private;
    constructor(base: string, tokens: Tokens, options: WatchOptions);
    /** Dials at once, in place of any socket there is. Call it when the network is back. */
    redial(): void;
    /** Narrows the events about worlds to those with these ids, at most 200, or with null widens them to all. */
    show(proxies: string[] | null): void;
    close(): void;
}
