import { checkKeys, Problem } from "../problem.js";
import { sleep, type Abortable } from "../wait.js";
import type { Joined, Seat } from "../wire.js";
import { decode, type Answer, type Manager } from "./http.js";
import { attempts, backoff, isTransient } from "./retry.js";

// In seconds. The first wait is short, so that the place shows at once.
const firstWait = 0.25;
/** The longest that a queued client may go without a call. */
const keepAlive = 10;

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
export async function awaitSeat<T extends Joined>(seating: Seating<T>, options: SeatOptions): Promise<T & Seat> {
  checkKeys("a seat's options", options, ["signal", "onProgress", "wait", "keepPlace"]);
  const { signal, onProgress, wait = 2, keepPlace } = options;
  if (!(wait >= 1 && wait <= 60)) throw new Problem("invalid", "wait must be from 1 to 60 seconds");
  signal?.throwIfAborted();
  let last: T | undefined;
  let reported = "";
  for (let failures = 0; ; ) {
    const asked = performance.now();
    let progress: Progress;
    let delay: number;
    try {
      const answer = await seating.ask(last ? wait : firstWait);
      last = decode<T>(answer);
      signal?.throwIfAborted();
      if (last.status === "ready") return last as T & Seat;
      if (last.status !== "queued") throw new Problem("internal", "the answer is not a join's; check the URL");
      failures = 0;
      progress = { position: last.position, reason: last.reason ?? "", detail: last.detail };
      // A stopping or busy manager cuts waits short.
      delay = Math.max(firstWait * 1000 - (performance.now() - asked), (answer.retryAfter ?? 0) * 1000);
    } catch (error) {
      if (signal?.aborted) return stop(signal.reason);
      if (!isTransient(error) || (++failures >= attempts && !seating.manager.answered)) throw error;
      progress = { reason: error.code, detail: error.detail, problem: error };
      delay = backoff(failures, error.retryAfter);
    }
    try {
      const current = JSON.stringify([progress.position, progress.reason, progress.detail]);
      if (current !== reported) onProgress?.(progress);
      reported = current;
      await sleep(last ? Math.min(delay, keepAlive * 1000) : delay, signal);
    } catch (error) {
      return stop(error);
    }
  }

  async function stop(reason: unknown): Promise<never> {
    // If this fails, the place lapses by itself.
    if (!keepPlace) await seating.giveUp(last).catch(() => undefined);
    throw reason;
  }
}
