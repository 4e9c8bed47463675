import { checkKeys, type Problem } from "../problem.js";
import type { Timer } from "../wait.js";
import type { Event } from "../wire.js";
import { backoff } from "./retry.js";
import { discard, sockets, type Socket } from "./socket.js";
import type { Tokens } from "./tokens.js";

const answerTimeout = 10_000;
const probeEvery = 45_000;
const signInAgainAfter = 10_000;

export interface WatchOptions {
  /** Gets each event, and a `resync` on connecting and whenever some may have been missed. */
  onEvent: (event: Event) => void;
  /** Hears that the socket has come up or gone down, or that the first dial has failed. */
  onOnline?: (online: boolean) => void;
}

/** A socket to /v1/events, which redials and renews its token until it is closed. */
export class Watch {
  readonly #url: string;
  readonly #tokens: Tokens;
  readonly #options: WatchOptions;
  #socket: Socket | undefined;
  /** Runs the next redial, probe or timeout. */
  #timer: Timer | undefined;
  #failures = 0;
  #online: boolean | undefined;
  #closed = false;
  #shown: string[] | null = null;

  constructor(base: string, tokens: Tokens, options: WatchOptions) {
    checkKeys("a watch's options", options, ["onEvent", "onOnline"]);
    this.#url = `${base.replace(/^http/, "ws")}/v1/events`;
    this.#tokens = tokens;
    this.#options = options;
    this.redial();
  }

  /** Dials at once, in place of any socket there is. Call it when the network is back. */
  redial(): void {
    if (this.#closed) return;
    this.#disconnect();
    const socket = (this.#socket = sockets.open(this.#url));
    socket.onerror = () => undefined; // A close follows.
    socket.onclose = () => this.#dropped();
    this.#serve(socket);
    this.#after(answerTimeout, () => this.#dropped());
  }

  /** Narrows the events about worlds to those with these ids, at most 200, or with null widens them to all. */
  show(proxies: string[] | null): void {
    this.#shown = proxies && [...proxies];
    if (this.#online) this.#sendShown();
  }

  close(): void {
    this.#closed = true;
    this.#disconnect();
  }

  #serve(socket: Socket): void {
    let firstHello: Event | undefined;
    let token: string | undefined;
    let state: "new" | "accepted" | "refused" = "new";
    let renewed = false;

    // Browsers cannot ping, so the answer to an auth is also the proof that the socket is alive.
    const auth = async (): Promise<void> => {
      this.#after(answerTimeout, () => this.#dropped());
      let failure: Problem | undefined;
      token = await this.#tokens.get().catch((error: Problem) => void (failure = error));
      if (this.#socket !== socket) return;
      if (failure) authAnswered({ type: "error", code: failure.code, detail: failure.detail });
      else if (!token && state === "new" && firstHello) authAnswered(firstHello);
      else socket.send(JSON.stringify({ type: "auth", token: token ?? "" }));
    };

    const authAnswered = (event: Event): void => {
      const before = state;
      state = event.type === "hello" ? "accepted" : "refused";
      renewed = false;
      const next = state === "accepted" ? Math.max(this.#tokens.freshFor, 1000) : signInAgainAfter;
      this.#after(Math.min(next, probeEvery), () => void auth());
      if (state === before) return;
      this.#failures = 0;
      if (this.#shown) this.#sendShown();
      this.#setOnline(true);
      this.#emit(event);
      if (before === "new" || state === "accepted") this.#emit({ type: "resync" });
    };

    socket.onmessage = ({ data }) => {
      const event = parse(data);
      if (!event) this.#dropped();
      else if (event.type !== "hello" && (event.type !== "error" || event.code === "invalid")) this.#emit(event);
      else if (!firstHello) {
        firstHello = event;
        void auth();
      } else if (!token && !this.#tokens.renewable) {
        authAnswered(firstHello); // An anonymous probe is refused, and changes nothing.
      } else if (event.code === "unauthenticated" && this.#tokens.renewable && !renewed) {
        renewed = true;
        state = "new";
        this.#tokens.refuse(token);
        void auth();
      } else authAnswered(event);
    };
  }

  #sendShown(): void {
    this.#socket?.send(JSON.stringify({ type: "watch", proxies: this.#shown }));
  }

  #dropped(): void {
    this.#disconnect();
    // The first pause is longer than a call's, since a manager's sockets all drop at once.
    this.#after(backoff(++this.#failures + 2), () => this.redial());
    this.#setOnline(false);
  }

  #disconnect(): void {
    clearTimeout(this.#timer);
    if (this.#socket) discard(this.#socket);
    this.#socket = undefined;
  }

  #after(ms: number, act: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, ms);
  }

  #setOnline(online: boolean): void {
    if (online === this.#online) return;
    this.#online = online;
    this.#options.onOnline?.(online);
  }

  #emit(event: Event): void {
    if (!this.#closed) this.#options.onEvent(event);
  }
}

function parse(data: unknown): Event | undefined {
  try {
    return JSON.parse(String(data)) as Event;
  } catch {
    return undefined;
  }
}
