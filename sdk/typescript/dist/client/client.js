import { stringify } from "../json.js";
import { baseOf, checkKeys, Problem } from "../problem.js";
import { randomText } from "../random.js";
import { within } from "../wait.js";
import { CharacterCalls } from "./characters.js";
import { decode, Http, route } from "./http.js";
import { PartyCalls } from "./party.js";
import { awaitSeat } from "./seat.js";
import { Tokens } from "./tokens.js";
import { Watch } from "./watch.js";
const maxWait = 60;
const giveUpTimeout = 3000;
/**
 * Calls one manager as one caller. A refusal is thrown as a Problem, after a few tries if the call is
 * safe to repeat. Wherever a proxy is named, it is by its id or its code.
 */
export class Client {
    #http;
    /** The URL may have a path prefix. */
    constructor(url, options = {}) {
        if (typeof options !== "object") {
            throw new Problem("invalid", "the token goes in an object: new Client(url, { token })");
        }
        checkKeys("a client's options", options, ["token"]);
        this.#http = new Http({ url: baseOf(url), answered: false }, new Tokens(options.token));
    }
    /** The manager's URL, with no closing slash. */
    get url() {
        return this.#http.manager.url;
    }
    /** A client of the same manager with another token, or with none. */
    as(token) {
        const other = new Client(this.url);
        other.#http = new Http(this.#http.manager, new Tokens(token));
        return other;
    }
    /** Makes a new player, if the manager allows guests. Keep the token. */
    guest({ signal } = {}) {
        return this.#http.fetch({ method: "POST", path: route(["guest"]), signal });
    }
    /** Gives the calling guest a new token. Keep it in place of the old one. */
    renewGuest({ signal } = {}) {
        return this.#http.fetch({ method: "POST", path: route(["guest", "renew"]), signal });
    }
    /** Says whose the token is. */
    me({ signal } = {}) {
        return this.#get(["me"], signal);
    }
    /** Lists proxies, reading each page when it is needed. It wakes none. */
    proxies(filter = {}, { signal } = {}) {
        return this.#http.all(["proxies"], queryOf(filter), signal);
    }
    /** Reads the next page that has any proxies. It may be short and still have a next one. */
    proxyPage(filter = {}, options = {}) {
        return this.#http.page(["proxies"], queryOf(filter), options);
    }
    proxy(proxy, { signal } = {}) {
        return this.#get(["proxies", proxy], signal);
    }
    /** Creates one proxy, even if an answer is lost and the call is repeated. */
    async createProxy(proxy, { signal } = {}) {
        const headers = { "Idempotency-Key": randomText() };
        return this.#http.fetch({ method: "POST", path: route(["proxies"]), body: stringify(proxy), headers, signal });
    }
    /** Lists the regions that have room. */
    async regions({ signal } = {}) {
        return (await this.#get(["regions"], signal)).items;
    }
    /**
     * Joins until the caller has a seat or is refused. It outlasts rate limits, outages and restarts,
     * but not a manager that has never answered. An abort gives up the place.
     */
    seat(proxy, join = {}, options = {}) {
        const ask = (wait) => this.#ask(["proxies", proxy, "join"], join, wait, options.signal);
        return awaitSeat({ manager: this.#http.manager, ask, giveUp: () => this.#release(proxy) }, options);
    }
    /** `seat` in the best open world of a profile, which is made if there is none. */
    quickSeat(play, options = {}) {
        const ask = (wait) => this.#ask(["quickplay"], play, wait, options.signal);
        const giveUp = async (last) => last && this.#release(last.proxy_id);
        return awaitSeat({ manager: this.#http.manager, ask, giveUp }, options);
    }
    /** Asks once for a seat. The answer's status says whether there is one. */
    async join(proxy, join = {}, { wait = 0, signal } = {}) {
        return decode(await this.#ask(["proxies", proxy, "join"], join, wait, signal));
    }
    /** Asks once for a seat in the best open world. */
    async quickPlay(play, { wait = 0, signal } = {}) {
        return decode(await this.#ask(["quickplay"], play, wait, signal));
    }
    /** Gives up the caller's place in a queue, or their held seat. */
    async giveUp(proxy, { signal } = {}) {
        await this.#http.fetch({ method: "DELETE", path: route(["proxies", proxy, "join"]), signal });
    }
    /** The caller's party. */
    get party() {
        return new PartyCalls(this.#http);
    }
    /** Another player's party. For services and admins. */
    partyOf(player) {
        if (!player)
            throw new Problem("invalid", "name the player, or use client.party for the caller");
        return new PartyCalls(this.#http, player);
    }
    /** Reads a save. For services and admins. */
    async save(proxy, scope, key, { signal } = {}) {
        return this.#http.fetchSave(route(["proxies", proxy, "saves", scope, key]), signal);
    }
    /** Lists a world's saves. For services and admins. */
    saves(proxy, filter = {}, { signal } = {}) {
        return this.#http.all(["proxies", proxy, "saves"], filter, signal);
    }
    /** Replaces a revision of a save, and returns the new one. For services and admins. It is tried once. */
    async writeSave(proxy, save, { signal } = {}) {
        const { scope, key, character, revision, data } = save;
        const path = route(["proxies", proxy, "saves", scope, key], { character });
        const answer = await this.#http.send({ method: "PUT", path, body: stringify({ revision, data }), signal });
        return decode(answer).revision;
    }
    /** The caller's characters, or for services and admins anybody's. */
    get characters() {
        return new CharacterCalls(this.#http);
    }
    /** Sends a message to the games of a proxy or a realm. For services and admins. It is tried once. */
    async publish(scope, to, topic, data, { signal } = {}) {
        const path = route([scope === "realm" ? "realms" : "proxies", to, "messages"]);
        await this.#http.send({ method: "POST", path, body: stringify({ topic, data }), signal });
    }
    /** Follows the events that the caller may hear of, until the watch is closed. */
    watch(options) {
        return new Watch(this.url, this.#http.tokens, options);
    }
    /** Calls any other route that takes and gives text, once, with the token. It fits openapi-fetch's `fetch`. */
    async fetch(request) {
        const { url, method, signal } = request;
        if (!url.startsWith(`${this.url}/`))
            throw new Problem("invalid", `the token is only for URLs under ${this.url}`);
        const headers = {};
        request.headers.forEach((value, name) => (headers[name] = value));
        const body = (await request.text()) || undefined;
        const path = url.slice(this.url.length);
        const { status, text } = await this.#http.send({ method, path, headers, body, wait: maxWait, signal });
        return new Response(text || null, { status });
    }
    async #get(parts, signal) {
        return this.#http.fetch({ method: "GET", path: route(parts), signal });
    }
    async #ask(parts, body, wait, signal) {
        const path = route(parts, { wait: `${wait}s` });
        return this.#http.send({ method: "POST", path, body: stringify(body), wait, signal });
    }
    #release(proxy) {
        return within(giveUpTimeout, undefined, (signal) => this.giveUp(proxy, { signal }));
    }
}
function queryOf({ settings = {}, ...plain }) {
    return { ...plain, ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`setting.${key}`, value])) };
}
