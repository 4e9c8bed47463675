import { Problem } from "../problem.js";
import { sleep } from "../wait.js";
export const attempts = 4;
const firstPause = 100;
const maxPause = 5000;
export function isTransient(error) {
    return error instanceof Problem && error.passing;
}
/** Milliseconds before the next attempt: exponential, with jitter, and no less than Retry-After. */
export function backoff(failures, retryAfter = 0) {
    const least = Math.max(Math.min(firstPause * 2 ** (failures - 1), maxPause), retryAfter * 1000);
    return least + (Math.random() * Math.min(least, maxPause)) / 2;
}
/** Repeats a call after a transient failure, a few times at most. */
export async function repeat(call, signal) {
    for (let failures = 1;; failures++) {
        try {
            return await call();
        }
        catch (error) {
            if (!isTransient(error) || failures === attempts || (error.retryAfter ?? 0) * 1000 > maxPause)
                throw error;
            await sleep(backoff(failures, error.retryAfter), signal);
        }
    }
}
