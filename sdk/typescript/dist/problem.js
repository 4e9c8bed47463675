/** A refusal by the manager or, with the code "unreachable", a failure to get its answer. */
export class Problem extends Error {
    code;
    detail;
    name = "Problem";
    /** The HTTP status, or 0 if there was none. */
    status;
    /** Seconds to wait before trying again, if the manager said. */
    retryAfter;
    /** The key at fault, such as saves[1] of a commit. */
    field;
    constructor(
    /** The stable name of the refusal, such as "wrong_password". */
    code, 
    /** The cause and the remedy, for people. */
    detail, more = {}) {
        super(detail, more);
        this.code = code;
        this.detail = detail;
        this.status = more.status ?? 0;
        this.retryAfter = more.retryAfter;
        this.field = more.field;
    }
    /** Whether the same call may succeed later. */
    get passing() {
        return ["unreachable", "unavailable", "rate_limited"].includes(this.code);
    }
}
/** Gives a Problem's code, and "" for any other error. */
export function codeOf(error) {
    return error instanceof Problem ? error.code : "";
}
/** Refuses a mistyped key, which plain JavaScript would let pass. */
export function checkKeys(what, value, known) {
    const unknown = Object.keys(value).find((key) => !known.includes(key));
    if (unknown === undefined)
        return;
    throw new Problem("invalid", `${what} cannot have ${JSON.stringify(unknown)}; the keys are ${known.join(", ")}`);
}
/** Checks a manager's URL, and returns it with its path prefix and no closing slash. */
export function baseOf(url) {
    const base = String(url).trim().replace(/\/+$/, "");
    try {
        if (/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(base))
            return new URL(base).href.replace(/\/$/, "");
    }
    catch {
        // The parser's own message would repeat the URL.
    }
    const rule = "must start with http: or https:, and have a host but no password or query";
    throw new Problem("invalid", `the manager's URL ${rule}`);
}
