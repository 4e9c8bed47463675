import { codeOf } from "../problem.js";
import { randomText } from "../random.js";
import { route } from "./http.js";
/** The party calls of one player. */
export class PartyCalls {
    #http;
    #player;
    constructor(http, player) {
        this.#http = http;
        this.#player = player;
    }
    /** Starts a party, leaving any other. */
    create({ signal } = {}) {
        return this.#call("POST", ["parties"], { signal, headers: { "Idempotency-Key": randomText() } });
    }
    /** Reads the party, which is null if the player is in none. */
    async get({ signal } = {}) {
        try {
            return await this.#call("GET", ["party"], { signal });
        }
        catch (error) {
            if (codeOf(error) === "not_found")
                return null;
            throw error;
        }
    }
    /** Joins the party with the code, leaving any other. */
    join(code, { signal } = {}) {
        return this.#call("POST", ["parties", code, "join"], { signal });
    }
    /** Leaves the party, if the player is in one. */
    leave({ signal } = {}) {
        return this.#call("DELETE", ["party"], { signal });
    }
    /** Removes a member, which changes the party's code. For the leader. */
    kick(member, { signal } = {}) {
        return this.#call("DELETE", ["party", "members", member], { signal });
    }
    async #call(method, parts, more) {
        return this.#http.fetch({ method, path: route(parts, { player: this.#player }), ...more });
    }
}
