import { type Abortable } from "../wait.js";
import type { Save, Scope, TopicScope } from "../wire.js";
import { type BinarySave } from "./binary.js";
import type { Announce, Assign, Assignment, Changed, Command, Drain, Published, Settings, Start, Tickets, Visit } from "./messages.js";
/** Callbacks may be async and call the server; what they throw goes to `warn`. `signal` bounds only `connect`. */
export interface ServerOptions extends Abortable {
    /** Should disconnect the player and call `leave`. It is called once for a visit, after its `admit` has returned. */
    onEvict?: (server: Server, visit: Visit, reason: string) => unknown;
    /** Should warn the players, save, and call `done`. It is called once. */
    onDrain?: (server: Server, drain: Drain) => unknown;
    /** Hears that another instance wrote a save, one call at a time. Of those that wait, each save's newest is kept. */
    onChanged?: (server: Server, changed: Changed) => unknown;
    /** Should show an owner's message to the players, as plain text. */
    onAnnounce?: (server: Server, announce: Announce) => unknown;
    /** Gets all of the world's settings after one has changed, also if that was while the link was down. */
    onSettings?: (server: Server, settings: Settings) => unknown;
    onCommand?: (server: Server, command: Command) => unknown;
    /** Gets what others publish on the topics of `subscribe`, in order. */
    onMessage?: (server: Server, message: Published) => unknown;
    /** Should start a further instance in this process, with a Server of its own. It is called once for each. */
    onAssign?: (server: Server, assign: Assign) => unknown;
    /** Hears that a dropped link is back. Changes made meanwhile were not announced. */
    onRedial?: (server: Server) => unknown;
    /** Gets what an operator should know, such as why the link is down. The default is console.warn. */
    warn?: (text: string) => void;
}
/** What is kept of a player. The old value stays for whichever is left out. */
export interface PlayerSave {
    /** Follows the player through the world. */
    data?: unknown;
    /** Where they are in this area. */
    position?: unknown;
    /** What a selection screen shows of a realm's character. */
    summary?: unknown;
}
/** One save of a commit: a player's, or a world's or zone's. */
export type Part = (PlayerSave & {
    visit: Visit;
    data: unknown;
}) | {
    scope: "world" | "zone";
    key: string;
    revision: number;
    data: unknown;
};
/** Where players travel to. */
export interface Trip {
    /** The id or code of another world of the realm, and its password if it has one. */
    proxy?: string;
    password?: string;
    /** In another world it may be left out, for the area that the first of them was in last. */
    zone?: string;
    /** Where they arrive. If left out, it is their last position there. */
    position?: unknown;
    /** Seconds for which they may queue: from 0 to 600, and 30 if left out. */
    wait?: number;
}
/**
 * One instance, linked to the manager. Calls wait for its answer through dropped links and outages, until their
 * signal ends. They throw a Problem: a refusal, or "instance_over" or "closed" once there will be no more answers.
 */
export declare class Server {
    #private;
    /** Resolves when the instance is over, or the server was closed. The game should then exit. */
    readonly over: Promise<void>;
    /** Opens the link, and returns once the manager has said which instance this is. */
    static connect(assignment: Assignment, options?: ServerOptions): Promise<Server>;
    private constructor();
    /** Which instance this is: its zone, map, size and proxy. */
    get start(): Start;
    /** Says that the map is loaded and the ports are open. No ticket is issued before it. */
    ready(readiness?: {
        ports?: Record<string, number>;
        provider_id?: string;
    }): void;
    /** With false, no new players are sent here. Held seats are still honoured. */
    setJoinable(joinable: boolean): void;
    /** Spends a ticket, and puts its holder in the roster until `leave`. On "bad_ticket" the player should join again. */
    admit(ticket: string, { signal }?: Abortable): Promise<Visit>;
    /**
     * Returns once the save is committed, or throws "stale_visit" if the visit has ended.
     * A visit's saves and its leave take effect in the order of the calls, with the values as they were then.
     */
    savePlayer(visit: Visit, save: PlayerSave & {
        data: unknown;
    }, { signal }?: Abortable): Promise<void>;
    /**
     * Saves the player, ends the visit and frees the seat. It is delivered even if the signal ends first.
     * "stale_visit" means that the visit had ended and nothing was saved. After another refusal the visit stays open.
     */
    leave(visit: Visit, save?: PlayerSave, { signal }?: Abortable): Promise<void>;
    /** `leave` for a player who lost their connection: their seat is held for their return. */
    dropped(visit: Visit, save?: PlayerSave, { signal }?: Abortable): Promise<void>;
    /** Reads a save. */
    load(scope: Scope, key: string, { signal }?: Abortable): Promise<Save>;
    /**
     * Replaces a revision (0 for the first) of a world's or zone's save, and returns the new one once it is committed.
     * "conflict" means that there is a newer one. After a dropped link it may be built on this very save, so merge
     * in a way that is safe to repeat.
     */
    save(scope: "world" | "zone", key: string, revision: number, data: unknown, { signal }?: Abortable): Promise<number>;
    /** `load` for a binary save. */
    loadBytes(scope: "world" | "zone", key: string, { signal }?: Abortable): Promise<BinarySave>;
    /** `save` for a binary save, with the bytes as they are at the call. */
    saveBytes(scope: "world" | "zone", key: string, revision: number, bytes: Uint8Array, { signal }?: Abortable): Promise<number>;
    /**
     * Writes all of some saves or none, and returns their new revisions. It takes its turn among the saves of each of its
     * visits, and takes effect once however often the link drops. After a Problem nothing was written.
     * Change the game's own state only when it has succeeded, and build no other save of these players meanwhile.
     */
    commit(parts: Part[]): Promise<number[]>;
    /** Has `onMessage` get what others publish. It lasts through dropped links, but what comes meanwhile is lost. */
    subscribe(scope: TopicScope, topic: string, { signal }?: Abortable): Promise<void>;
    unsubscribe(scope: TopicScope, topic: string, { signal }?: Abortable): Promise<void>;
    /** Sends data to a topic's other subscribers. It is never sent twice: without a link it throws "unavailable". */
    publish(scope: TopicScope, topic: string, data: unknown, { signal }?: Abortable): Promise<void>;
    /**
     * Seats players together in another zone or world. Save them first; then give each their ticket and the connection,
     * and call `leave`. If they are not seated in time they stay, and the Problem's code is the reason, such as "full".
     */
    travel(visits: Visit[], trip: Trip, { signal }?: Abortable): Promise<Tickets>;
    /** Finishes the saves and leaves that are under way, and waits until the manager has ended the instance. */
    done(reason?: string, { signal }?: Abortable): Promise<void>;
    /** Drops the link for good. It does not say `done`. */
    close(): void;
}
