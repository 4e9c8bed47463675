import { Problem } from "../problem.js";
import { until, within } from "../wait.js";
const renewTimeout = 30_000;
/** Keeps a caller's token fresh. */
export class Tokens {
    #source;
    #held;
    #renewAt = 0;
    #renewal;
    constructor(source) {
        this.#source = source;
    }
    get renewable() {
        return typeof this.#source === "function";
    }
    /** Milliseconds until `get` asks for a new token. */
    get freshFor() {
        return this.renewable ? this.#renewAt - Date.now() : Infinity;
    }
    /** The token to send, or undefined for an anonymous caller. */
    async get() {
        const source = this.#source;
        if (typeof source !== "function")
            return source ? checked(source) : undefined;
        if (this.#held && this.freshFor > 0)
            return this.#held;
        return (this.#renewal ??= this.#renew(source).finally(() => (this.#renewal = undefined)));
    }
    /** Forgets a token that the manager has refused, unless it has been replaced already. */
    refuse(token) {
        if (token === this.#held)
            this.#held = undefined;
    }
    async #renew(source) {
        try {
            const token = await within(renewTimeout, undefined, (signal) => until(Promise.resolve(source()), signal));
            this.#held = checked(token);
        }
        catch (cause) {
            // An early renewal may fail: the old token serves until it is refused.
            const why = cause instanceof Error ? cause.message : String(cause);
            if (!this.#held)
                throw new Problem("unauthenticated", `the token function failed: ${why}`, { cause });
        }
        const left = expiryOf(this.#held) - Date.now();
        // If this clock says that the token has expired, or it has no expiry, only the manager can tell.
        this.#renewAt = left > 0 ? Date.now() + Math.max(left * 0.75, 1000) : Infinity;
        return this.#held;
    }
}
function checked(token) {
    if (typeof token === "string" && /^[!-~]+$/.test(token.trim()))
        return token.trim();
    throw new Problem("unauthenticated", "that is not a token; give the JWT alone", { status: 401 });
}
function expiryOf(token) {
    try {
        const claims = (token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
        return JSON.parse(atob(claims)).exp * 1000;
    }
    catch {
        return NaN;
    }
}
