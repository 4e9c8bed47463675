import { checkKeys, Problem } from "../problem.js";
import { sleep } from "../wait.js";
import { decode } from "./http.js";
import { attempts, backoff, isTransient } from "./retry.js";
// In seconds. The first wait is short, so that the place shows at once.
const firstWait = 0.25;
/** The longest that a queued client may go without a call. */
const keepAlive = 10;
/** Repeats a join until there is a seat, a refusal or an abort. */
export async function awaitSeat(seating, options) {
    checkKeys("a seat's options", options, ["signal", "onProgress", "wait", "keepPlace"]);
    const { signal, onProgress, wait = 2, keepPlace } = options;
    if (!(wait >= 1 && wait <= 60))
        throw new Problem("invalid", "wait must be from 1 to 60 seconds");
    signal?.throwIfAborted();
    let last;
    let reported = "";
    for (let failures = 0;;) {
        const asked = performance.now();
        let progress;
        let delay;
        try {
            const answer = await seating.ask(last ? wait : firstWait);
            last = decode(answer);
            signal?.throwIfAborted();
            if (last.status === "ready")
                return last;
            if (last.status !== "queued")
                throw new Problem("internal", "the answer is not a join's; check the URL");
            failures = 0;
            progress = { position: last.position, reason: last.reason ?? "", detail: last.detail };
            // A stopping or busy manager cuts waits short.
            delay = Math.max(firstWait * 1000 - (performance.now() - asked), (answer.retryAfter ?? 0) * 1000);
        }
        catch (error) {
            if (signal?.aborted)
                return stop(signal.reason);
            if (!isTransient(error) || (++failures >= attempts && !seating.manager.answered))
                throw error;
            progress = { reason: error.code, detail: error.detail, problem: error };
            delay = backoff(failures, error.retryAfter);
        }
        try {
            const current = JSON.stringify([progress.position, progress.reason, progress.detail]);
            if (current !== reported)
                onProgress?.(progress);
            reported = current;
            await sleep(last ? Math.min(delay, keepAlive * 1000) : delay, signal);
        }
        catch (error) {
            return stop(error);
        }
    }
    async function stop(reason) {
        // If this fails, the place lapses by itself.
        if (!keepPlace)
            await seating.giveUp(last).catch(() => undefined);
        throw reason;
    }
}
