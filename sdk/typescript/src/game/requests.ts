import { stringify } from "../json.js";
import { Problem } from "../problem.js";
import type { Abortable, Timer } from "../wait.js";

export const maxSave = 8 << 20;
export const maxFrame = maxSave + (256 << 10);

/** A frame from the manager. `text` has its saves as they were sent. */
export interface Message {
  type: string;
  id?: unknown;
  code?: string;
  detail?: string;
  field?: string;
  text: string;
}

/** A message that is sent until it is answered. */
export interface Request<T> extends Abortable {
  message: { type: string } & Record<string, unknown>;
  /** The type that answers it. `done` has none: it ends with the instance. */
  reply?: string;
  /** Reads the reply before the link reads on. */
  accept(reply: Message): T;
  /** Once sent, it ignores its signal until it is answered, so that the next cannot overtake it. */
  ordered?: boolean;
  /** It fails with "unavailable" where another would wait, or be sent again. */
  once?: boolean;
  /** Set once an attempt may have taken effect without an answer that says so. */
  unsure?: boolean;
}

interface Pending {
  request: Request<unknown>;
  frame: string;
  sent: boolean;
  refusals: number;
  timer?: Timer;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** Milliseconds with jitter, so that a restarted manager does not get every game at once. */
export function backoff(failures: number): number {
  return (Math.min(50 * 2 ** failures, 3000) * (1 + Math.random())) / 2;
}

export function checkSize(what: string, text: string, limit: number): void {
  const size = Buffer.byteLength(text);
  if (size > limit) throw new Problem("too_large", `${what} has ${size} bytes; the limit is ${limit}`);
}

export function refusal({ code = "internal", detail = code, field }: Message): Problem {
  return new Problem(code, detail, { field });
}

/** The requests that have no answer yet, through one socket after another. */
export class Requests {
  readonly #pending = new Map<unknown, Pending>();
  #lastId = 0;
  #send: ((frame: string) => void) | undefined;
  #ended: Problem | undefined;

  async call<T>(request: Request<T>): Promise<T> {
    const { signal } = request;
    if (this.#ended) throw this.#ended;
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const frame = stringify({ ...request.message, id });
    checkSize("the message", frame, maxFrame);
    return new Promise<T>((resolve, reject) => {
      const abort = (): void => {
        if (!(request.ordered && pending.sent)) pending.reject(signal?.reason);
      };
      const finishing = (settle: (outcome: never) => void) => (outcome: unknown) => {
        this.#pending.delete(id);
        clearTimeout(pending.timer);
        signal?.removeEventListener("abort", abort);
        settle(outcome as never);
      };
      const pending: Pending = {
        request, frame, sent: false, refusals: 0, resolve: finishing(resolve), reject: finishing(reject),
      };
      this.#pending.set(id, pending);
      signal?.addEventListener("abort", abort);
      this.#attempt(pending);
    });
  }

  /** Hands a message to the request that it answers, and says whether there is one. */
  deliver(message: Message): boolean {
    const pending = this.#pending.get(message.id);
    if (!pending) return false;
    if (message.type === pending.request.reply) pending.resolve(pending.request.accept(message));
    else if (message.type !== "error") return false;
    else if (message.code !== "unavailable") pending.reject(refusal(message));
    else {
      pending.timer = setTimeout(() => this.#attempt(pending), backoff(pending.refusals++));
      this.#lost(pending);
    }
    return true;
  }

  /** Sends all that waits, oldest first, and each later request. */
  up(send: (frame: string) => void): void {
    this.#send = send;
    for (const pending of this.#pending.values()) this.#attempt(pending);
  }

  down(): void {
    this.#send = undefined;
    for (const pending of this.#pending.values()) if (pending.sent) this.#lost(pending);
  }

  /** Fails all requests, now and from now on. */
  end(why: Problem): void {
    this.#ended = why;
    for (const pending of this.#pending.values()) pending.reject(why);
  }

  #attempt(pending: Pending): void {
    clearTimeout(pending.timer);
    pending.sent = this.#send !== undefined;
    this.#send?.(pending.frame);
    if (!pending.sent && pending.request.once) this.#lost(pending);
  }

  #lost(pending: Pending): void {
    const { request } = pending;
    pending.sent = false;
    request.unsure = true;
    if (request.signal?.aborted) pending.reject(request.signal.reason);
    else if (request.once) pending.reject(new Problem("unavailable", "the link is down"));
  }
}
