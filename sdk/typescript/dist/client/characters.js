import { stringify } from "../json.js";
import { decode, route } from "./http.js";
/** The calls for characters. Those about saves, and `player`, are for services and admins. */
export class CharacterCalls {
    #http;
    constructor(http) {
        this.#http = http;
    }
    /** Lists characters by name. The filter's `name` is how theirs begin. */
    list(filter = {}, { signal } = {}) {
        return this.#http.all(["characters"], filter, signal);
    }
    /** It is tried once, since its own first attempt would have taken the name. */
    async create(character, { signal } = {}) {
        const path = route(["characters"]);
        return decode(await this.#http.send({ method: "POST", path, body: stringify(character), signal }));
    }
    async get(id, { signal } = {}) {
        return this.#http.fetch({ method: "GET", path: route(["characters", id]), signal });
    }
    /** Renames a character that is offline. */
    async rename(id, name, { signal } = {}) {
        return this.#http.fetch({ method: "PATCH", path: route(["characters", id]), body: stringify({ name }), signal });
    }
    /** Deletes a character that is offline, with its saves. */
    async delete(id, { signal } = {}) {
        await this.#http.fetch({ method: "DELETE", path: route(["characters", id]), signal });
    }
    /** Reads a character's save as it stands, or as it was at a revision. */
    async save(id, revision = 0, { signal } = {}) {
        const which = revision ? ["saves", String(revision)] : ["save"];
        return this.#http.fetchSave(route(["characters", id, ...which]), signal);
    }
    /** Lists the versions of its save that are kept, newest first. */
    saves(id, { signal } = {}) {
        return this.#http.all(["characters", id, "saves"], {}, signal);
    }
    /** Replaces a revision of the save of a character that is offline, and returns the new one. It is tried once. */
    async writeSave(id, save, { signal } = {}) {
        const path = route(["characters", id, "save"]);
        return decode(await this.#http.send({ method: "PUT", path, body: stringify(save), signal })).revision;
    }
}
