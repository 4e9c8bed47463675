import { createHash } from "node:crypto";
import { decode, route } from "../client/http.js";
import { baseOf, Problem } from "../problem.js";
import { sleep } from "../wait.js";
import { backoff } from "./requests.js";
const sumOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
/** Moves binary saves, which go beside the link, over HTTP. */
export class Transfers {
    #assignment;
    #ended;
    constructor(assignment) {
        this.#assignment = assignment;
    }
    /** No transfer is tried again from now on. */
    end(why) {
        this.#ended = why;
    }
    async download(target) {
        try {
            return await this.#repeat(target, {}, {}, async (response) => {
                const bytes = new Uint8Array(await response.arrayBuffer());
                if (sumOf(bytes) !== response.headers.get("Worldtree-Sha256"))
                    throw new Error("the checksum does not match");
                return { revision: Number(response.headers.get("Worldtree-Revision")), bytes };
            });
        }
        catch (error) {
            if (error instanceof Problem && error.code === "not_found")
                return { revision: 0, bytes: new Uint8Array() };
            throw error;
        }
    }
    async upload(target, { revision, bytes }, current) {
        const sum = sumOf(bytes);
        const init = { method: "PUT", body: new Blob([bytes]), sum };
        const read = async (response) => decode({ status: response.status, text: await response.text() }).revision;
        return this.#repeat(target, { revision }, init, read, async (conflict) => {
            // It may be with an earlier attempt, whose answer was lost.
            const stored = await current();
            if (stored.revision > revision && stored.sha256 === sum)
                return stored.revision;
            throw conflict;
        });
    }
    async #repeat({ scope, key, signal }, query, { sum, ...init }, read, laterConflict) {
        const url = baseOf(this.#assignment.WORLDTREE_URL) + route(["link", "saves", scope, key], query);
        const headers = { Authorization: `Bearer ${this.#assignment.JWT_TOKEN}`, ...(sum && { "Worldtree-Sha256": sum }) };
        for (let failures = 0; !this.#ended; await sleep(backoff(failures++), signal)) {
            let refusal;
            try {
                const response = await fetch(url, { ...init, headers, signal, redirect: "manual" });
                if (response.ok)
                    return await read(response);
                refusal = await refusalIn(response);
            }
            catch {
                signal?.throwIfAborted();
            }
            if (refusal?.code === "conflict" && failures > 0 && laterConflict)
                return laterConflict(refusal);
            if (refusal && !refusal.passing)
                throw refusal;
        }
        throw this.#ended;
    }
}
/** What is not the manager's own refusal counts as an outage. */
async function refusalIn(response) {
    const { status } = response;
    const { code, detail } = (await response.json().catch(() => ({})));
    if (typeof code === "string" && detail)
        return new Problem(code, detail, { status });
    if (status !== 413)
        return undefined;
    return new Problem("too_large", "raise the body limit of the server in front of the manager", { status });
}
