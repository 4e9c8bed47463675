import { stringify } from "../json.js";
import { baseOf, checkKeys, Problem } from "../problem.js";
import { randomText } from "../random.js";
import { within, type Abortable } from "../wait.js";
import type { Guest, Join, Joined, Me, NewProxy, Page, Proxy, ProxyFilter } from "../wire.js";
import type { QuickPlay, QuickPlayed, Region, Save, SaveInfo, Scope, Seat, TopicScope } from "../wire.js";
import { CharacterCalls } from "./characters.js";
import { decode, Http, route, type Answer, type PageOptions } from "./http.js";
import { PartyCalls } from "./party.js";
import { awaitSeat, type SeatOptions } from "./seat.js";
import { Tokens, type Token } from "./tokens.js";
import { Watch, type WatchOptions } from "./watch.js";

const maxWait = 60;
const giveUpTimeout = 3000;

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
export class Client {
  #http: Http;

  /** The URL may have a path prefix. */
  constructor(url: string, options: ClientOptions = {}) {
    if (typeof options !== "object") {
      throw new Problem("invalid", "the token goes in an object: new Client(url, { token })");
    }
    checkKeys("a client's options", options, ["token"]);
    this.#http = new Http({ url: baseOf(url), answered: false }, new Tokens(options.token));
  }

  /** The manager's URL, with no closing slash. */
  get url(): string {
    return this.#http.manager.url;
  }

  /** A client of the same manager with another token, or with none. */
  as(token?: Token): Client {
    const other = new Client(this.url);
    other.#http = new Http(this.#http.manager, new Tokens(token));
    return other;
  }

  /** Makes a new player, if the manager allows guests. Keep the token. */
  guest({ signal }: Abortable = {}): Promise<Guest> {
    return this.#http.fetch({ method: "POST", path: route(["guest"]), signal });
  }

  /** Gives the calling guest a new token. Keep it in place of the old one. */
  renewGuest({ signal }: Abortable = {}): Promise<Guest> {
    return this.#http.fetch({ method: "POST", path: route(["guest", "renew"]), signal });
  }

  /** Says whose the token is. */
  me({ signal }: Abortable = {}): Promise<Me> {
    return this.#get(["me"], signal);
  }

  /** Lists proxies, reading each page when it is needed. It wakes none. */
  proxies(filter: ProxyFilter = {}, { signal }: Abortable = {}): AsyncGenerator<Proxy, void> {
    return this.#http.all(["proxies"], queryOf(filter), signal);
  }

  /** Reads the next page that has any proxies. It may be short and still have a next one. */
  proxyPage(filter: ProxyFilter = {}, options: PageOptions = {}): Promise<Page<Proxy>> {
    return this.#http.page(["proxies"], queryOf(filter), options);
  }

  proxy(proxy: string, { signal }: Abortable = {}): Promise<Proxy> {
    return this.#get(["proxies", proxy], signal);
  }

  /** Creates one proxy, even if an answer is lost and the call is repeated. */
  async createProxy(proxy: NewProxy, { signal }: Abortable = {}): Promise<Proxy> {
    const headers = { "Idempotency-Key": randomText() };
    return this.#http.fetch({ method: "POST", path: route(["proxies"]), body: stringify(proxy), headers, signal });
  }

  /** Lists the regions that have room. */
  async regions({ signal }: Abortable = {}): Promise<Region[]> {
    return (await this.#get<Page<Region>>(["regions"], signal)).items;
  }

  /**
   * Joins until the caller has a seat or is refused. It outlasts rate limits, outages and restarts,
   * but not a manager that has never answered. An abort gives up the place.
   */
  seat(proxy: string, join: Join = {}, options: SeatOptions = {}): Promise<Seat> {
    const ask = (wait: number): Promise<Answer> => this.#ask(["proxies", proxy, "join"], join, wait, options.signal);
    return awaitSeat<Joined>({ manager: this.#http.manager, ask, giveUp: () => this.#release(proxy) }, options);
  }

  /** `seat` in the best open world of a profile, which is made if there is none. */
  quickSeat(play: QuickPlay, options: SeatOptions = {}): Promise<Seat & QuickPlayed> {
    const ask = (wait: number): Promise<Answer> => this.#ask(["quickplay"], play, wait, options.signal);
    const giveUp = async (last?: QuickPlayed): Promise<void> => last && this.#release(last.proxy_id);
    return awaitSeat({ manager: this.#http.manager, ask, giveUp }, options);
  }

  /** Asks once for a seat. The answer's status says whether there is one. */
  async join(proxy: string, join: Join = {}, { wait = 0, signal }: WaitOptions = {}): Promise<Joined> {
    return decode(await this.#ask(["proxies", proxy, "join"], join, wait, signal));
  }

  /** Asks once for a seat in the best open world. */
  async quickPlay(play: QuickPlay, { wait = 0, signal }: WaitOptions = {}): Promise<QuickPlayed> {
    return decode(await this.#ask(["quickplay"], play, wait, signal));
  }

  /** Gives up the caller's place in a queue, or their held seat. */
  async giveUp(proxy: string, { signal }: Abortable = {}): Promise<void> {
    await this.#http.fetch({ method: "DELETE", path: route(["proxies", proxy, "join"]), signal });
  }

  /** The caller's party. */
  get party(): PartyCalls {
    return new PartyCalls(this.#http);
  }

  /** Another player's party. For services and admins. */
  partyOf(player: string): PartyCalls {
    if (!player) throw new Problem("invalid", "name the player, or use client.party for the caller");
    return new PartyCalls(this.#http, player);
  }

  /** Reads a save. For services and admins. */
  async save(proxy: string, scope: Scope, key: string, { signal }: Abortable = {}): Promise<Save> {
    return this.#http.fetchSave(route(["proxies", proxy, "saves", scope, key]), signal);
  }

  /** Lists a world's saves. For services and admins. */
  saves(
    proxy: string, filter: { scope?: Scope; key?: string } = {}, { signal }: Abortable = {},
  ): AsyncGenerator<SaveInfo, void> {
    return this.#http.all(["proxies", proxy, "saves"], filter, signal);
  }

  /** Replaces a revision of a save, and returns the new one. For services and admins. It is tried once. */
  async writeSave(
    proxy: string, save: Pick<SaveInfo, "scope" | "key" | "character" | "revision"> & { data: unknown },
    { signal }: Abortable = {},
  ): Promise<number> {
    const { scope, key, character, revision, data } = save;
    const path = route(["proxies", proxy, "saves", scope, key], { character });
    const answer = await this.#http.send({ method: "PUT", path, body: stringify({ revision, data }), signal });
    return decode<Save>(answer).revision;
  }

  /** The caller's characters, or for services and admins anybody's. */
  get characters(): CharacterCalls {
    return new CharacterCalls(this.#http);
  }

  /** Sends a message to the games of a proxy or a realm. For services and admins. It is tried once. */
  async publish(
    scope: TopicScope, to: string, topic: string, data: unknown, { signal }: Abortable = {},
  ): Promise<void> {
    const path = route([scope === "realm" ? "realms" : "proxies", to, "messages"]);
    await this.#http.send({ method: "POST", path, body: stringify({ topic, data }), signal });
  }

  /** Follows the events that the caller may hear of, until the watch is closed. */
  watch(options: WatchOptions): Watch {
    return new Watch(this.url, this.#http.tokens, options);
  }

  /** Calls any other route that takes and gives text, once, with the token. It fits openapi-fetch's `fetch`. */
  async fetch(request: Request): Promise<Response> {
    const { url, method, signal } = request;
    if (!url.startsWith(`${this.url}/`)) throw new Problem("invalid", `the token is only for URLs under ${this.url}`);
    const headers: Record<string, string> = {};
    request.headers.forEach((value, name) => (headers[name] = value));
    const body = (await request.text()) || undefined;
    const path = url.slice(this.url.length);
    const { status, text } = await this.#http.send({ method, path, headers, body, wait: maxWait, signal });
    return new Response(text || null, { status });
  }

  async #get<T>(parts: string[], signal: AbortSignal | undefined): Promise<T> {
    return this.#http.fetch({ method: "GET", path: route(parts), signal });
  }

  async #ask(parts: string[], body: object, wait: number, signal: AbortSignal | undefined): Promise<Answer> {
    const path = route(parts, { wait: `${wait}s` });
    return this.#http.send({ method: "POST", path, body: stringify(body), wait, signal });
  }

  #release(proxy: string): Promise<void> {
    return within(giveUpTimeout, undefined, (signal) => this.giveUp(proxy, { signal }));
  }
}

function queryOf({ settings = {}, ...plain }: ProxyFilter): object {
  return { ...plain, ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [`setting.${key}`, value])) };
}
