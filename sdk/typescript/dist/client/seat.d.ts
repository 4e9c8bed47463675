import { Problem } from "../problem.js";
import { type Abortable } from "../wait.js";
import type { Joined, Seat } from "../wire.js";
import { type Answer, type Manager } from "./http.js";
/** Why a player still waits. */
export interface Progress {
    /** 1 is next. */
    position?: number;
    /** The queue's reason or, during an outage or a rate limit, the code of `problem`. */
    reason: string;
    detail?: string;
    /** Why the last call failed, if it did. It will be made again. */
    problem?: Problem;
}
export interface SeatOptions extends Abortable {
    /** Hears of each change while the player waits. If it throws, the wait ends as on an abort. */
    onProgress?: (progress: Progress) => void;
    /** Seconds for which each call is held, and so the most by which progress is late: 1 to 60, and 2 if left out. */
    wait?: number;
    /** True leaves the place, or the seat, as it is when the wait is ended. */
    keepPlace?: boolean;
}
/** The calls of a join, or of a quick play. */
export interface Seating<T> {
    manager: Manager;
    ask(wait: number): Promise<Answer>;
    /** Gets the last answer, if there was one. */
    giveUp(last: T | undefined): Promise<void>;
}
/** Repeats a join until there is a seat, a refusal or an abort. */
export declare function awaitSeat<T extends Joined>(seating: Seating<T>, options: SeatOptions): Promise<T & Seat>;
