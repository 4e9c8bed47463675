import { Json, member } from "../json.js";
import { checkKeys, codeOf, Problem } from "../problem.js";
import { until, type Abortable } from "../wait.js";
import type { Save, Scope, TopicScope } from "../wire.js";
import { Transfers, type BinarySave } from "./binary.js";
import { Link } from "./link.js";
import type {
  Announce, Assign, Assignment, Changed, Command, Drain, Published, Settings, Start, Tickets, Visit,
} from "./messages.js";
import { checkSize, maxSave, type Message, type Request } from "./requests.js";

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
export type Part =
  | (PlayerSave & { visit: Visit; data: unknown })
  | { scope: "world" | "zone"; key: string; revision: number; data: unknown };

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

interface OpenVisit {
  visit: Visit;
  evicted: boolean;
  /** Settles when the newest save or leave has ended. */
  last: Promise<unknown>;
}

/** The instances that this process has heard of. An `assign` may be repeated, on any of its links. */
const assigned = new Set<string>();

/**
 * One instance, linked to the manager. Calls wait for its answer through dropped links and outages, until their
 * signal ends. They throw a Problem: a refusal, or "instance_over" or "closed" once there will be no more answers.
 */
export class Server {
  /** Resolves when the instance is over, or the server was closed. The game should then exit. */
  readonly over: Promise<void>;
  readonly #options: ServerOptions;
  readonly #link: Link;
  readonly #transfers: Transfers;
  readonly #connected: Promise<void>;
  /** The roster, by visit. */
  readonly #visits = new Map<string, OpenVisit>();
  readonly #writes = new Set<Promise<unknown>>();
  readonly #changes = new Map<string, Changed>();
  readonly #topics = new Map<string, { scope: TopicScope; topic: string }>();
  #start!: Start;
  #joinable = true;
  #draining = false;
  #notifying = false;

  /** Opens the link, and returns once the manager has said which instance this is. */
  static async connect(assignment: Assignment, options: ServerOptions = {}): Promise<Server> {
    checkKeys("a server's options", options, [
      "onEvict", "onDrain", "onChanged", "onAnnounce", "onSettings", "onCommand", "onAssign",
      "onMessage", "onRedial", "warn", "signal",
    ]);
    const server = new Server(assignment, options);
    try {
      await until(server.#connected, options.signal);
    } catch (error) {
      server.close();
      throw error;
    }
    return server;
  }

  private constructor(assignment: Assignment, options: ServerOptions) {
    let connect: () => void, fail: (why: Problem) => void, end: () => void;
    this.#connected = new Promise((resolve, reject) => ([connect, fail] = [resolve, reject]));
    this.over = new Promise((resolve) => (end = resolve));
    this.#options = options;
    this.#transfers = new Transfers(assignment);
    this.#link = new Link(assignment, {
      topics: () => this.#topics.values(),
      roster: () => ({
        players: Array.from(this.#visits.values(), ({ visit: { player, visit } }) => ({ player, visit })),
        joinable: this.#joinable,
      }),
      linked: (start, again) => {
        const before = this.#start as Start | undefined;
        this.#start = start;
        if (before) this.#setSettings(start.proxy.settings, before.proxy.settings);
        assigned.add(start.instance_id);
        connect();
        if (again) void this.#callBack("onRedial", () => options.onRedial?.(this));
      },
      notice: (message) => this.#notice(message),
      ended: (why) => {
        this.#transfers.end(why);
        fail(why);
        end();
      },
      warn: (text) => this.#warn(text),
    });
  }

  /** Which instance this is: its zone, map, size and proxy. */
  get start(): Start {
    return this.#start;
  }

  /** Says that the map is loaded and the ports are open. No ticket is issued before it. */
  ready(readiness: { ports?: Record<string, number>; provider_id?: string } = {}): void {
    checkKeys("readiness", readiness, ["ports", "provider_id"]);
    this.#link.ready(readiness);
  }

  /** With false, no new players are sent here. Held seats are still honoured. */
  setJoinable(joinable: boolean): void {
    if (joinable === this.#joinable) return;
    this.#joinable = joinable;
    this.#link.report();
  }

  /** Spends a ticket, and puts its holder in the roster until `leave`. On "bad_ticket" the player should join again. */
  admit(ticket: string, { signal }: Abortable = {}): Promise<Visit> {
    // The roster must have the visit before the link reads on: its `evict` may come next.
    const accept = (reply: Message): Visit => {
      const [data, position] = [member(reply.text, "data"), member(reply.text, "position")];
      const visit = { ...fieldsOf<Visit>(reply), data, position };
      this.#visits.set(keyOf(visit), { visit, evicted: false, last: Promise.resolve() });
      return visit;
    };
    return this.#link.requests.call({ message: { type: "admit", ticket }, reply: "admitted", accept, signal });
  }

  /**
   * Returns once the save is committed, or throws "stale_visit" if the visit has ended.
   * A visit's saves and its leave take effect in the order of the calls, with the values as they were then.
   */
  async savePlayer(visit: Visit, save: PlayerSave & { data: unknown }, { signal }: Abortable = {}): Promise<void> {
    const message = { type: "save", ...encodePart({ ...save, visit }) };
    const request = { message, reply: "saved", accept: ignore, ordered: true, signal };
    await until(this.#inOrder([visit], () => this.#link.requests.call(request)), signal);
  }

  /**
   * Saves the player, ends the visit and frees the seat. It is delivered even if the signal ends first.
   * "stale_visit" means that the visit had ended and nothing was saved. After another refusal the visit stays open.
   */
  leave(visit: Visit, save: PlayerSave = {}, { signal }: Abortable = {}): Promise<void> {
    return until(this.#leave(visit, save, false), signal);
  }

  /** `leave` for a player who lost their connection: their seat is held for their return. */
  dropped(visit: Visit, save: PlayerSave = {}, { signal }: Abortable = {}): Promise<void> {
    return until(this.#leave(visit, save, true), signal);
  }

  /** Reads a save. */
  load(scope: Scope, key: string, { signal }: Abortable = {}): Promise<Save> {
    const accept = (reply: Message): Save => ({ ...fieldsOf<Save>(reply), data: member(reply.text, "data") });
    return this.#link.requests.call({ message: { type: "load", scope, key }, reply: "loaded", accept, signal });
  }

  /**
   * Replaces a revision (0 for the first) of a world's or zone's save, and returns the new one once it is committed.
   * "conflict" means that there is a newer one. After a dropped link it may be built on this very save, so merge
   * in a way that is safe to repeat.
   */
  async save(
    scope: "world" | "zone", key: string, revision: number, data: unknown, { signal }: Abortable = {},
  ): Promise<number> {
    const json = encode("data", data);
    const message = { type: "save", scope, key, revision, data: json };
    const accept = (reply: Message): number => fieldsOf<Save>(reply).revision;
    const request: Request<number> = { message, reply: "saved", accept, signal };
    return this.#track(
      this.#link.requests.call(request).catch(async (error: unknown) => {
        if (!request.unsure || codeOf(error) !== "conflict") throw error;
        // The conflict may be with an earlier attempt, whose answer was lost.
        const current = await this.load(scope, key, { signal });
        if (current.revision > revision && current.data.text === json.text) return current.revision;
        throw error;
      }),
    );
  }

  /** `load` for a binary save. */
  loadBytes(scope: "world" | "zone", key: string, { signal }: Abortable = {}): Promise<BinarySave> {
    return this.#transfers.download({ scope, key, signal });
  }

  /** `save` for a binary save, with the bytes as they are at the call. */
  saveBytes(
    scope: "world" | "zone", key: string, revision: number, bytes: Uint8Array, { signal }: Abortable = {},
  ): Promise<number> {
    const current = (): Promise<Save> => this.load(scope, key, { signal });
    return this.#track(this.#transfers.upload({ scope, key, signal }, { revision, bytes }, current));
  }

  /**
   * Writes all of some saves or none, and returns their new revisions. It takes its turn among the saves of each of its
   * visits, and takes effect once however often the link drops. After a Problem nothing was written.
   * Change the game's own state only when it has succeeded, and build no other save of these players meanwhile.
   */
  async commit(parts: Part[]): Promise<number[]> {
    const message = { type: "commit", saves: parts.map(encodePart) };
    const accept = (reply: Message): number[] => fieldsOf<{ revisions: number[] }>(reply).revisions;
    const visits = parts.flatMap((part) => ("visit" in part ? [part.visit] : []));
    return this.#inOrder(visits, () => this.#link.requests.call({ message, reply: "committed", accept }));
  }

  /** Has `onMessage` get what others publish. It lasts through dropped links, but what comes meanwhile is lost. */
  subscribe(scope: TopicScope, topic: string, { signal }: Abortable = {}): Promise<void> {
    const message = { type: "subscribe", scope, topic };
    const accept = (): void => void this.#topics.set(`${scope}:${topic}`, { scope, topic });
    return this.#link.requests.call({ message, reply: "subscribed", accept, signal });
  }

  unsubscribe(scope: TopicScope, topic: string, { signal }: Abortable = {}): Promise<void> {
    const message = { type: "unsubscribe", scope, topic };
    this.#topics.delete(`${scope}:${topic}`);
    return this.#link.requests.call({ message, reply: "unsubscribed", accept: ignore, signal });
  }

  /** Sends data to a topic's other subscribers. It is never sent twice: without a link it throws "unavailable". */
  async publish(scope: TopicScope, topic: string, data: unknown, { signal }: Abortable = {}): Promise<void> {
    const message = { type: "publish", scope, topic, data: encode("data", data) };
    return this.#link.requests.call({ message, reply: "published", accept: ignore, once: true, signal });
  }

  /**
   * Seats players together in another zone or world. Save them first; then give each their ticket and the connection,
   * and call `leave`. If they are not seated in time they stay, and the Problem's code is the reason, such as "full".
   */
  async travel(visits: Visit[], trip: Trip, { signal }: Abortable = {}): Promise<Tickets> {
    checkKeys("a trip", trip, ["proxy", "password", "zone", "position", "wait"]);
    const message = { type: "travel", ...trip, players: visits.map(({ player }) => player) };
    return this.#link.requests.call({ message, reply: "tickets", accept: fieldsOf<Tickets>, signal });
  }

  /** Finishes the saves and leaves that are under way, and waits until the manager has ended the instance. */
  async done(reason = "", { signal }: Abortable = {}): Promise<void> {
    await until(Promise.all(this.#writes), signal);
    try {
      await this.#link.requests.call({ message: { type: "done", reason }, accept: ignore, signal });
    } catch (error) {
      if (codeOf(error) !== "instance_over") throw error;
    }
  }

  /** Drops the link for good. It does not say `done`. */
  close(): void {
    this.#link.end(new Problem("closed", "the link was closed"));
  }

  async #leave(who: Pick<Visit, "player" | "visit">, save: PlayerSave, reconnect: boolean): Promise<void> {
    const message = { type: "leave", player: who.player, visit: who.visit, reconnect, ...encodePlayer(save) };
    // Not sooner than the answer: the manager closes a visit that a roster leaves out, and would refuse its save.
    const forget = (): void => void this.#visits.delete(keyOf(who));
    await this.#inOrder([who], () =>
      this.#link.requests.call({ message, reply: "left", accept: forget }).catch((error: unknown) => {
        if (codeOf(error) === "stale_visit") forget();
        throw error;
      }),
    );
  }

  /** Sends after the visits' earlier saves have been answered. */
  #inOrder<T>(visits: Pick<Visit, "player" | "visit">[], send: () => Promise<T>): Promise<T> {
    const open = visits.flatMap((who) => this.#visits.get(keyOf(who)) ?? []);
    const write = open.length > 0 ? Promise.all(open.map(({ last }) => last)).then(send) : send();
    for (const each of open) each.last = write.catch(ignore);
    return this.#track(write);
  }

  /** Has `done` wait for a write. */
  #track<T>(write: Promise<T>): Promise<T> {
    const ended: Promise<unknown> = write.catch(ignore).then(() => this.#writes.delete(ended));
    this.#writes.add(ended);
    return write;
  }

  #setSettings(settings: Settings | undefined, before: Settings | undefined): void {
    const now = settings ?? {};
    if (JSON.stringify(now) === JSON.stringify(before ?? {})) return;
    this.#start = { ...this.#start, proxy: { ...this.#start.proxy, settings: now } };
    void this.#callBack("onSettings", () => this.#options.onSettings?.(this, now));
  }

  /** Ignores the types that it does not know, which a newer manager may send. */
  #notice(message: Message): void {
    const { onDrain, onAnnounce, onCommand, onMessage } = this.#options;
    switch (message.type) {
      case "evict":
        return this.#evicted(fieldsOf(message));
      case "changed":
        return void this.#changed(fieldsOf(message));
      case "assign":
        return this.#assigned(fieldsOf(message));
      case "settings":
        return this.#setSettings(fieldsOf<{ settings: Settings }>(message).settings, this.#start.proxy.settings);
      case "command":
        return void this.#callBack("onCommand", () => onCommand?.(this, fieldsOf(message)));
      case "message":
        return void this.#callBack("onMessage", () =>
          onMessage?.(this, { ...fieldsOf<Published>(message), data: member(message.text, "data") }));
      case "announce":
        return void this.#callBack("onAnnounce", () => onAnnounce?.(this, fieldsOf(message)));
      case "drain":
        if (!this.#draining) void this.#callBack("onDrain", () => onDrain?.(this, fieldsOf(message)));
        this.#draining = true;
    }
  }

  #evicted(evict: { player: string; visit: number; reason: string }): void {
    const open = this.#visits.get(keyOf(evict));
    // The game never saw this admission, or has sent its leave. Another admission may be waiting.
    if (!open) return void this.#leave(evict, {}, false).catch(ignore);
    if (!open.evicted) void this.#callBack("onEvict", () => this.#options.onEvict?.(this, open.visit, evict.reason));
    open.evicted = true;
  }

  #assigned(assign: Assign): void {
    const { onAssign } = this.#options;
    const advice = "give onAssign, or set instances_per_container to 1";
    if (!onAssign) return this.#warn(`a further instance was assigned; ${advice}`);
    if (!assigned.has(assign.SESSION_ID)) void this.#callBack("onAssign", () => onAssign(this, assign));
    assigned.add(assign.SESSION_ID);
  }

  async #changed(changed: Changed): Promise<void> {
    const key = `${changed.scope}:${changed.key}`;
    if (changed.revision > (this.#changes.get(key)?.revision ?? -1)) this.#changes.set(key, changed);
    if (this.#notifying) return;
    this.#notifying = true;
    // A Map's iterator also visits what is added meanwhile.
    for (const [key, next] of this.#changes) {
      this.#changes.delete(key);
      await this.#callBack("onChanged", () => this.#options.onChanged?.(this, next));
    }
    this.#notifying = false;
  }

  /** Runs a callback after the code that awaits an earlier message, such as the same visit's `admitted`. */
  async #callBack(name: string, callback: () => unknown): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    try {
      await callback();
    } catch (error) {
      this.#warn(`${name} failed: ${error instanceof Error ? error.stack : String(error)}`);
    }
  }

  #warn(text: string): void {
    if (this.#options.warn) this.#options.warn(text);
    else console.warn("worldtree: %s", text);
  }
}

function ignore(): void {}

function keyOf({ player, visit }: Pick<Visit, "player" | "visit">): string {
  return `${visit}:${player}`;
}

function fieldsOf<T>(message: Message): T {
  return Object.fromEntries(Object.entries(message).filter(([key]) => !["type", "id", "text"].includes(key))) as T;
}

function encode(what: string, value: unknown): Json {
  const json = Json.of(value);
  checkSize(what, json.text, maxSave);
  return json;
}

function encodePlayer(save: PlayerSave): { data?: Json; position?: Json; summary?: Json } {
  // A Json has a key of its own, so one that is given in place of { data } is refused too.
  checkKeys("a player's save", save, ["data", "position", "summary"]);
  const part = (key: keyof PlayerSave) => (save[key] === undefined ? undefined : encode(key, save[key]));
  return { data: part("data"), position: part("position"), summary: part("summary") };
}

function encodePart(part: Part): object {
  if (!("visit" in part)) {
    checkKeys("a world's or zone's save", part, ["scope", "key", "revision", "data"]);
    return { ...part, data: encode("data", part.data) };
  }
  const { visit, ...save } = part;
  const values = encodePlayer(save);
  if (!values.data) throw new Problem("invalid", "a player's save needs data");
  return { scope: "player", key: visit.player, visit: visit.visit, ...values };
}
