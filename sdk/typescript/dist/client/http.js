import { member } from "../json.js";
import { codeOf, Problem } from "../problem.js";
import { retryAfterOf, until, within } from "../wait.js";
import { repeat } from "./retry.js";
/** How long the manager gets beyond the wait that a call asks for, in seconds. */
const answerTimeout = 30;
const maxPage = 200;
/** Makes a path under /v1 in which each part stays one segment. */
export function route(parts, query = {}) {
    // fetch resolves dots however they are escaped, and would call another route.
    if (parts.some((part) => typeof part !== "string" || /^\.{0,2}$/.test(part))) {
        throw new Problem("invalid", 'an id, a code or a key must be a string other than "", "." and ".."');
    }
    const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
    const search = new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])).toString();
    return `/v1/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}
export function decode({ text, status }) {
    try {
        return (status === 204 ? undefined : JSON.parse(text));
    }
    catch (cause) {
        throw new Problem("internal", "the answer is not a worldtree manager's; check the URL", { status, cause });
    }
}
/** Calls one manager as one caller. */
export class Http {
    manager;
    tokens;
    constructor(manager, tokens) {
        this.manager = manager;
        this.tokens = tokens;
    }
    /** Makes a call that is safe to repeat, and decodes its answer. */
    async fetch(call) {
        return decode(await repeat(() => this.send(call), call.signal));
    }
    /** Reads a save, whose data keeps its text. */
    async fetchSave(path, signal) {
        const answer = await repeat(() => this.send({ method: "GET", path, signal }), signal);
        return { ...decode(answer), data: member(answer.text, "data") };
    }
    /** Reads the next page of a list that has any items. It may be short and still have a next one. */
    async page(parts, query, { limit, cursor, signal }) {
        for (;;) {
            const path = route(parts, { ...query, limit, cursor });
            const page = await this.fetch({ method: "GET", path, signal });
            if (cursor && page.next_cursor === cursor) {
                const remedy = "check that no cache in front of the manager ignores the query";
                throw new Problem("internal", `the list does not move on; ${remedy}`);
            }
            if (page.items.length > 0 || !page.next_cursor)
                return page;
            cursor = page.next_cursor;
        }
    }
    /** Yields a whole list, reading each page when it is needed. */
    async *all(parts, query, signal) {
        let cursor;
        do {
            const page = await this.page(parts, query, { limit: maxPage, cursor, signal });
            yield* page.items;
            cursor = page.next_cursor ?? undefined;
        } while (cursor);
    }
    /** Makes one attempt, and a second with a new token if the first was refused. */
    async send(call) {
        const token = await until(this.tokens.get(), call.signal);
        try {
            return await this.#attempt(call, token);
        }
        catch (error) {
            if (codeOf(error) !== "unauthenticated" || !this.tokens.renewable)
                throw error;
            this.tokens.refuse(token);
            return this.#attempt(call, await until(this.tokens.get(), call.signal));
        }
    }
    async #attempt({ method, path, body, wait = 0, ...call }, token) {
        const { url } = this.manager;
        const headers = new Headers(call.headers);
        if (token)
            headers.set("Authorization", `Bearer ${token}`);
        if (body && !headers.has("Content-Type"))
            headers.set("Content-Type", "application/json");
        const answer = await within((wait + answerTimeout) * 1000, call.signal, async (signal) => {
            // Following a redirect would turn a POST into a GET.
            const response = await fetch(url + path, { method, headers, body, signal, redirect: "manual" });
            const retryAfter = retryAfterOf(response.headers.get("Retry-After"), 3600) || undefined;
            return { status: response.status, text: await response.text(), retryAfter };
        }).catch((cause) => {
            call.signal?.throwIfAborted();
            throw new Problem("unreachable", `the server at ${url} cannot be reached`, { cause });
        });
        const succeeded = answer.status >= 200 && answer.status < 300;
        const refusal = succeeded ? undefined : refusalIn(answer);
        if (!succeeded && !refusal)
            throw proxyProblem(url, answer);
        this.manager.answered = true;
        if (refusal)
            throw refusal;
        return answer;
    }
}
function refusalIn({ text, status, retryAfter }) {
    try {
        const { code, detail } = JSON.parse(text);
        return code && typeof code === "string" ? new Problem(code, detail ?? code, { status, retryAfter }) : undefined;
    }
    catch {
        return undefined;
    }
}
/** Gives the refusal of a load balancer, or of some other server, the same form as the manager's. */
function proxyProblem(url, { status, retryAfter }) {
    const problem = (code, remedy) => new Problem(code, `${url} answered ${status || "with a redirect"}; ${remedy}`, { status, retryAfter });
    if (status === 429)
        return problem("rate_limited", "try again shortly");
    if (status === 413)
        return problem("too_large", "raise the body limit of the server in front of the manager");
    if (status >= 502 && status <= 504)
        return problem("unreachable", "try again shortly");
    return problem("internal", "check that this is a worldtree manager's URL");
}
