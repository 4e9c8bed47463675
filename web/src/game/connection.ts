import { Problem, type Joined } from "../lib/api";
import { endingText, sentence } from "../lib/format";
import { fitName, type Message, type Request } from "./protocol";
import type { State } from "./state";

const maxAttempts = 10;
const welcomeTimeout = 30_000;
const byeTimeout = 5_000;
/** A visit that lasted this long starts the back-off afresh. */
const steady = 10_000;

/** Keeps the player in the game: through gates, and back in after a drop. */
export class Connection {
  private socket?: WebSocket;
  private timer?: ReturnType<typeof setTimeout>;
  private attempts = 0;
  private welcomed?: number;
  private closed = false;

  constructor(
    private readonly state: State,
    private readonly name: string,
    private readonly rejoin: () => Promise<Joined>,
  ) {}

  enter(joined: Joined): void {
    this.open(joined.connection?.url, joined.ticket);
  }

  send(request: Request): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(request));
  }

  /** Joins anew because the player asks to, which may wake the world. */
  again(): void {
    this.attempts = 0;
    this.state.update({ status: { is: "connecting" } });
    void this.askForSeat();
  }

  /** Says goodbye, and resolves once the game has saved the player or has had time to. */
  leave(): Promise<void> {
    this.closed = true;
    this.send({ type: "bye" });
    const socket = this.detach();
    this.state.update({ status: { is: "leaving" } });
    return new Promise<void>((resolve) => {
      if (socket?.readyState !== WebSocket.OPEN) return resolve();
      socket.onclose = () => resolve();
      setTimeout(resolve, byeTimeout);
    }).then(() => socket?.close());
  }

  private open(url?: string, ticket?: string): void {
    this.detach()?.close();
    if (!url || !ticket) {
      return this.end("Cannot connect", "The manager gave no address for this game. Its build needs a url.");
    }
    if (location.protocol === "https:" && /^ws:/i.test(url)) {
      return this.end(
        "Cannot connect from a secure page",
        `This page came over https, so the browser will not open the game's unencrypted address, ${url}. ` +
          "Open the page over http, or have the operator give the build a wss:// url.",
      );
    }
    try {
      this.socket = new WebSocket(url);
    } catch {
      return this.end("Cannot connect", `The game's address, ${url}, is not one that a browser can open.`);
    }
    this.socket.onopen = () => this.send({ type: "join", ticket, name: fitName(this.name) });
    this.socket.onmessage = (event: MessageEvent<string>) => this.receive(JSON.parse(event.data) as Message);
    this.socket.onclose = () => this.retry(`The game at ${url} does not answer.`);
    this.timer = setTimeout(() => this.retry(`The game at ${url} does not answer.`), welcomeTimeout);
  }

  private receive(message: Message): void {
    switch (message.type) {
      case "welcome":
        clearTimeout(this.timer);
        this.welcomed = performance.now();
        if (this.state.status.is === "rejoining") this.state.notify("You are back in the game.");
        break;
      case "travel":
        return this.open(message.url, message.ticket);
      case "closing":
        if (message.reason === "proxy_ended") return this.end(...ended, true);
        return this.end(
          "This world is closing",
          because(endingText({ reason: message.reason ?? "" })) +
            (this.state.scene?.dungeon ? "" : "What you built is kept."),
        );
      case "evicted":
        return this.end(...eviction(message.reason ?? ""));
      case "error":
        if (this.welcomed === undefined) return this.retry(sentence(message.detail));
    }
    this.state.apply(message);
  }

  private retry(why: string, leastSeconds = 0): void {
    if (this.welcomed !== undefined && performance.now() - this.welcomed > steady) this.attempts = 0;
    this.detach()?.close();
    if (this.attempts >= maxAttempts) return this.end("The connection is lost", why);
    const pause = Math.min(500 * 2 ** this.attempts, 15_000) * (0.5 + Math.random());
    this.state.update({ status: { is: "rejoining", attempt: ++this.attempts } });
    this.timer = setTimeout(() => void this.askForSeat(), Math.max(pause, leastSeconds * 1000));
  }

  private async askForSeat(): Promise<void> {
    try {
      const joined = await this.rejoin();
      if (!this.closed) this.enter(joined);
    } catch (error) {
      if (this.closed) return;
      const why = error instanceof Error ? sentence(error.message) : "";
      if (!(error instanceof Problem)) this.end("You have not joined", why);
      else if (error.code === "proxy_ended") this.end(...ended, true);
      else if (error.passing || error.status >= 500) this.retry(why, error.retryAfter);
      else this.end("You cannot join this world", why);
    }
  }

  /** Stops for good: joining again unasked would wake a world that was put to sleep, or undo a kick. */
  private end(title: string, detail: string, final = false): void {
    // The game closes the socket. If we did, it would take that for a drop and hold the seat.
    this.detach();
    this.state.update({ status: { is: "ended", title, detail, final }, notices: [] });
  }

  private detach(): WebSocket | undefined {
    const socket = this.socket;
    clearTimeout(this.timer);
    this.socket = this.welcomed = undefined;
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
    return socket;
  }
}

const ended = ["This world has ended", "Nobody can join it again."] as const;

const because = (reason?: string): string => (reason ? `Reason: ${reason.replace(/\.$/, "")}. ` : "");

function eviction(reason: string): [title: string, detail: string] {
  const [, how, words] = /^(kicked|banned)(?:: (.*))?$/s.exec(reason) ?? [];
  if (how) return [`You were ${how} from this world`, because(words) || "No reason was given."];
  if (reason === "signed_in_elsewhere" || reason === "you joined again") {
    return ["You are playing somewhere else", "You joined from another tab or device, so this visit has ended."];
  }
  return ["Your visit has ended", because(reason)];
}
