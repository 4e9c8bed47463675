/** Waits for work as long as signal allows. The work itself goes on. */
export function until(work, signal) {
    if (!signal)
        return work;
    return new Promise((resolve, reject) => {
        const abort = () => reject(signal.reason);
        if (signal.aborted)
            abort();
        signal.addEventListener("abort", abort);
        void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
    });
}
export async function sleep(ms, signal) {
    let timer;
    try {
        await until(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
    }
    finally {
        clearTimeout(timer);
    }
}
/** Runs work with a signal that ends with the caller's, or after ms. */
export async function within(ms, signal, work) {
    signal?.throwIfAborted();
    const both = new AbortController();
    const abort = () => both.abort(signal?.reason);
    const timer = setTimeout(() => both.abort(new Error(`timed out after ${ms / 1000} s`)), ms);
    signal?.addEventListener("abort", abort);
    try {
        return await work(both.signal);
    }
    finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
    }
}
/** Reads a Retry-After header, of seconds or a date, as at most `most` seconds. Anything else is 0. */
export function retryAfterOf(header, most) {
    const seconds = /^\d+$/.test(header ?? "") ? Number(header) : (Date.parse(header ?? "") - Date.now()) / 1000;
    return seconds > 0 ? Math.min(Math.ceil(seconds), most) : 0;
}
