import { api, ok, Problem, type Join, type Joined } from "../../lib/api";

const pollSeconds = 8;

/** passing says whether the retry rule covers an error. A limit on guesses is for the player to hear of. */
function passing(error: unknown, guessing: boolean): error is Problem {
  return error instanceof Problem && error.passing && !(guessing && error.code === "rate_limited");
}

/**
 * seat repeats a join until it has a seat, is refused or is aborted.
 * `onWait` gets each place in the queue, and null while the manager does not answer.
 */
export async function seat(proxy: string, body: Join, signal: AbortSignal, onWait: (place: Joined | null) => void): Promise<Joined> {
  let queued = false;
  for (;;) {
    signal.throwIfAborted();
    let pause: number;
    try {
      // The first call does not wait, so that the place shows at once.
      const params = { path: { proxy }, query: { wait: `${queued ? pollSeconds : 0}s` } };
      const joined: Joined = await ok(api.POST("/v1/proxies/{proxy}/join", { params, body, signal }));
      signal.throwIfAborted();
      if (joined.status === "ready") return joined;
      onWait(joined);
      // A manager that is stopping answers without waiting.
      pause = queued ? 0.25 : 0;
      queued = true;
    } catch (error) {
      if (signal.aborted || !passing(error, Boolean(body.password) && !queued)) throw error;
      onWait(null);
      pause = (error.retryAfter || 1) + Math.random();
    }
    await new Promise((resolve) => setTimeout(resolve, pause * 1000));
  }
}
