import { stringify } from "../json.js";
import { Problem } from "../problem.js";
export const maxSave = 8 << 20;
export const maxFrame = maxSave + (256 << 10);
/** Milliseconds with jitter, so that a restarted manager does not get every game at once. */
export function backoff(failures) {
    return (Math.min(50 * 2 ** failures, 3000) * (1 + Math.random())) / 2;
}
export function checkSize(what, text, limit) {
    const size = Buffer.byteLength(text);
    if (size > limit)
        throw new Problem("too_large", `${what} has ${size} bytes; the limit is ${limit}`);
}
export function refusal({ code = "internal", detail = code, field }) {
    return new Problem(code, detail, { field });
}
/** The requests that have no answer yet, through one socket after another. */
export class Requests {
    #pending = new Map();
    #lastId = 0;
    #send;
    #ended;
    async call(request) {
        const { signal } = request;
        if (this.#ended)
            throw this.#ended;
        signal?.throwIfAborted();
        const id = ++this.#lastId;
        const frame = stringify({ ...request.message, id });
        checkSize("the message", frame, maxFrame);
        return new Promise((resolve, reject) => {
            const abort = () => {
                if (!(request.ordered && pending.sent))
                    pending.reject(signal?.reason);
            };
            const finishing = (settle) => (outcome) => {
                this.#pending.delete(id);
                clearTimeout(pending.timer);
                signal?.removeEventListener("abort", abort);
                settle(outcome);
            };
            const pending = {
                request, frame, sent: false, refusals: 0, resolve: finishing(resolve), reject: finishing(reject),
            };
            this.#pending.set(id, pending);
            signal?.addEventListener("abort", abort);
            this.#attempt(pending);
        });
    }
    /** Hands a message to the request that it answers, and says whether there is one. */
    deliver(message) {
        const pending = this.#pending.get(message.id);
        if (!pending)
            return false;
        if (message.type === pending.request.reply)
            pending.resolve(pending.request.accept(message));
        else if (message.type !== "error")
            return false;
        else if (message.code !== "unavailable")
            pending.reject(refusal(message));
        else {
            pending.timer = setTimeout(() => this.#attempt(pending), backoff(pending.refusals++));
            this.#lost(pending);
        }
        return true;
    }
    /** Sends all that waits, oldest first, and each later request. */
    up(send) {
        this.#send = send;
        for (const pending of this.#pending.values())
            this.#attempt(pending);
    }
    down() {
        this.#send = undefined;
        for (const pending of this.#pending.values())
            if (pending.sent)
                this.#lost(pending);
    }
    /** Fails all requests, now and from now on. */
    end(why) {
        this.#ended = why;
        for (const pending of this.#pending.values())
            pending.reject(why);
    }
    #attempt(pending) {
        clearTimeout(pending.timer);
        pending.sent = this.#send !== undefined;
        this.#send?.(pending.frame);
        if (!pending.sent && pending.request.once)
            this.#lost(pending);
    }
    #lost(pending) {
        const { request } = pending;
        pending.sent = false;
        request.unsure = true;
        if (request.signal?.aborted)
            pending.reject(request.signal.reason);
        else if (request.once)
            pending.reject(new Problem("unavailable", "the link is down"));
    }
}
