import { createHash } from "node:crypto";
import { decode, route } from "../client/http.js";
import { baseOf, Problem } from "../problem.js";
import { sleep } from "../wait.js";
import type { Save } from "../wire.js";
import type { Assignment } from "./messages.js";
import { backoff } from "./requests.js";

/** A binary save. Its revision is 0 if there is none. */
export interface BinarySave {
  revision: number;
  bytes: Uint8Array;
}

/** One save's route. */
interface Target {
  scope: string;
  key: string;
  signal: AbortSignal | undefined;
}

const sumOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

/** Moves binary saves, which go beside the link, over HTTP. */
export class Transfers {
  readonly #assignment: Assignment;
  #ended: Problem | undefined;

  constructor(assignment: Assignment) {
    this.#assignment = assignment;
  }

  /** No transfer is tried again from now on. */
  end(why: Problem): void {
    this.#ended = why;
  }

  async download(target: Target): Promise<BinarySave> {
    try {
      return await this.#repeat(target, {}, {}, async (response) => {
        const bytes = new Uint8Array(await response.arrayBuffer());
        if (sumOf(bytes) !== response.headers.get("Worldtree-Sha256")) throw new Error("the checksum does not match");
        return { revision: Number(response.headers.get("Worldtree-Revision")), bytes };
      });
    } catch (error) {
      if (error instanceof Problem && error.code === "not_found") return { revision: 0, bytes: new Uint8Array() };
      throw error;
    }
  }

  async upload(target: Target, { revision, bytes }: BinarySave, current: () => Promise<Save>): Promise<number> {
    const sum = sumOf(bytes);
    const init = { method: "PUT", body: new Blob([bytes as Uint8Array<ArrayBuffer>]), sum };
    const read = async (response: Response): Promise<number> =>
      decode<Save>({ status: response.status, text: await response.text() }).revision;
    return this.#repeat(target, { revision }, init, read, async (conflict) => {
      // It may be with an earlier attempt, whose answer was lost.
      const stored = await current();
      if (stored.revision > revision && stored.sha256 === sum) return stored.revision;
      throw conflict;
    });
  }

  async #repeat<T>(
    { scope, key, signal }: Target, query: object, { sum, ...init }: { method?: string; body?: Blob; sum?: string },
    read: (response: Response) => Promise<T>, laterConflict?: (conflict: Problem) => Promise<T>,
  ): Promise<T> {
    const url = baseOf(this.#assignment.WORLDTREE_URL) + route(["link", "saves", scope, key], query);
    const headers = { Authorization: `Bearer ${this.#assignment.JWT_TOKEN}`, ...(sum && { "Worldtree-Sha256": sum }) };
    for (let failures = 0; !this.#ended; await sleep(backoff(failures++), signal)) {
      let refusal: Problem | undefined;
      try {
        const response = await fetch(url, { ...init, headers, signal, redirect: "manual" });
        if (response.ok) return await read(response);
        refusal = await refusalIn(response);
      } catch {
        signal?.throwIfAborted();
      }
      if (refusal?.code === "conflict" && failures > 0 && laterConflict) return laterConflict(refusal);
      if (refusal && !refusal.passing) throw refusal;
    }
    throw this.#ended;
  }
}

/** What is not the manager's own refusal counts as an outage. */
async function refusalIn(response: Response): Promise<Problem | undefined> {
  const { status } = response;
  const { code, detail } = (await response.json().catch(() => ({}))) as { code?: unknown; detail?: string };
  if (typeof code === "string" && detail) return new Problem(code, detail, { status });
  if (status !== 413) return undefined;
  return new Problem("too_large", "raise the body limit of the server in front of the manager", { status });
}
