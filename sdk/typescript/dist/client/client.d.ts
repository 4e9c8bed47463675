import { type Abortable } from "../wait.js";
import type { Guest, Join, Joined, Me, NewProxy, Page, Proxy, ProxyFilter } from "../wire.js";
import type { QuickPlay, QuickPlayed, Region, Save, SaveInfo, Scope, Seat, TopicScope } from "../wire.js";
import { CharacterCalls } from "./characters.js";
import { type PageOptions } from "./http.js";
import { PartyCalls } from "./party.js";
import { type SeatOptions } from "./seat.js";
import { type Token } from "./tokens.js";
import { Watch, type WatchOptions } from "./watch.js";
export interface ClientOptions {
    /** Without one, the caller is anonymous. */
    token?: Token;
}
export interface WaitOptions extends Abortable {
    /** Seconds to wait for a seat: at most 60, and 0 if left out. */
    wait?: number;
}
/**
 * Calls one manager as one caller. A refusal is thrown as a Problem, after a few tries if the call is
 * safe to repeat. Wherever a proxy is named, it is by its id or its code.
 */
export declare class Client {
    #private;
    /** The URL may have a path prefix. */
    constructor(url: string, options?: ClientOptions);
    /** The manager's URL, with no closing slash. */
    get url(): string;
    /** A client of the same manager with another token, or with none. */
    as(token?: Token): Client;
    /** Makes a new player, if the manager allows guests. Keep the token. */
    guest({ signal }?: Abortable): Promise<Guest>;
    /** Gives the calling guest a new token. Keep it in place of the old one. */
    renewGuest({ signal }?: Abortable): Promise<Guest>;
    /** Says whose the token is. */
    me({ signal }?: Abortable): Promise<Me>;
    /** Lists proxies, reading each page when it is needed. It wakes none. */
    proxies(filter?: ProxyFilter, { signal }?: Abortable): AsyncGenerator<Proxy, void>;
    /** Reads the next page that has any proxies. It may be short and still have a next one. */
    proxyPage(filter?: ProxyFilter, options?: PageOptions): Promise<Page<Proxy>>;
    proxy(proxy: string, { signal }?: Abortable): Promise<Proxy>;
    /** Creates one proxy, even if an answer is lost and the call is repeated. */
    createProxy(proxy: NewProxy, { signal }?: Abortable): Promise<Proxy>;
    /** Lists the regions that have room. */
    regions({ signal }?: Abortable): Promise<Region[]>;
    /**
     * Joins until the caller has a seat or is refused. It outlasts rate limits, outages and restarts,
     * but not a manager that has never answered. An abort gives up the place.
     */
    seat(proxy: string, join?: Join, options?: SeatOptions): Promise<Seat>;
    /** `seat` in the best open world of a profile, which is made if there is none. */
    quickSeat(play: QuickPlay, options?: SeatOptions): Promise<Seat & QuickPlayed>;
    /** Asks once for a seat. The answer's status says whether there is one. */
    join(proxy: string, join?: Join, { wait, signal }?: WaitOptions): Promise<Joined>;
    /** Asks once for a seat in the best open world. */
    quickPlay(play: QuickPlay, { wait, signal }?: WaitOptions): Promise<QuickPlayed>;
    /** Gives up the caller's place in a queue, or their held seat. */
    giveUp(proxy: string, { signal }?: Abortable): Promise<void>;
    /** The caller's party. */
    get party(): PartyCalls;
    /** Another player's party. For services and admins. */
    partyOf(player: string): PartyCalls;
    /** Reads a save. For services and admins. */
    save(proxy: string, scope: Scope, key: string, { signal }?: Abortable): Promise<Save>;
    /** Lists a world's saves. For services and admins. */
    saves(proxy: string, filter?: {
        scope?: Scope;
        key?: string;
    }, { signal }?: Abortable): AsyncGenerator<SaveInfo, void>;
    /** Replaces a revision of a save, and returns the new one. For services and admins. It is tried once. */
    writeSave(proxy: string, save: Pick<SaveInfo, "scope" | "key" | "character" | "revision"> & {
        data: unknown;
    }, { signal }?: Abortable): Promise<number>;
    /** The caller's characters, or for services and admins anybody's. */
    get characters(): CharacterCalls;
    /** Sends a message to the games of a proxy or a realm. For services and admins. It is tried once. */
    publish(scope: TopicScope, to: string, topic: string, data: unknown, { signal }?: Abortable): Promise<void>;
    /** Follows the events that the caller may hear of, until the watch is closed. */
    watch(options: WatchOptions): Watch;
    /** Calls any other route that takes and gives text, once, with the token. It fits openapi-fetch's `fetch`. */
    fetch(request: Request): Promise<Response>;
}
