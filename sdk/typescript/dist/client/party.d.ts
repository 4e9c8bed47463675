import type { Abortable } from "../wait.js";
import type { Party } from "../wire.js";
import { type Http } from "./http.js";
/** The party calls of one player. */
export declare class PartyCalls {
    #private;
    constructor(http: Http, player?: string);
    /** Starts a party, leaving any other. */
    create({ signal }?: Abortable): Promise<Party>;
    /** Reads the party, which is null if the player is in none. */
    get({ signal }?: Abortable): Promise<Party | null>;
    /** Joins the party with the code, leaving any other. */
    join(code: string, { signal }?: Abortable): Promise<Party>;
    /** Leaves the party, if the player is in one. */
    leave({ signal }?: Abortable): Promise<void>;
    /** Removes a member, which changes the party's code. For the leader. */
    kick(member: string, { signal }?: Abortable): Promise<void>;
}
