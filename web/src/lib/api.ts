import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Proxy = Schemas["Proxy"];
export type Collection = Schemas["Collection"];
export type Instance = Schemas["Instance"];
export type Container = Schemas["Container"];
export type Joined = Schemas["Joined"];
export type Join = Schemas["Join"];
export type Party = Schemas["Party"];
export type Profile = Schemas["Profile"];
/** A message of /v1/events. Only a queue or a ticket has a status. */
export type Event = Omit<Schemas["Event"], "status"> & Partial<Pick<Joined, "status">>;

/** The manager's URL, with any path prefix and no closing slash. */
export const base = new URL(".", location.href).href.replace(/\/$/, "");

const timeout = 60_000;

/** A refusal by the manager, or with the code "unreachable" a failure to get an answer from it. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    readonly detail: string,
    /** Seconds to wait before trying again, if the manager said. */
    readonly retryAfter?: number,
  ) {
    super(detail);
  }

  /** Whether the same call may succeed later. */
  get passing(): boolean {
    return ["unreachable", "unavailable", "rate_limited"].includes(this.code);
  }
}

const unreachable = (status: number): Problem => new Problem(status, "unreachable", "The server cannot be reached.");

/** Makes a Problem of whatever was thrown. */
export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  return new Problem(0, "internal", error instanceof Error ? error.message : String(error));
}

let token: string | null = null;
const tokenWatchers = new Set<() => void>();

export const getToken = (): string | null => token;

/** Sets the token of every later call, and of the event socket. */
export function setToken(next: string | null): void {
  if (next === token) return;
  token = next;
  for (const watch of tokenWatchers) watch();
}

export function onToken(watch: () => void): void {
  tokenWatchers.add(watch);
}

export const api = createClient<paths>({
  baseUrl: base,
  fetch: (request) => fetch(request, { signal: AbortSignal.any([request.signal, AbortSignal.timeout(timeout)]) }),
});

api.use({
  onRequest({ request }) {
    if (!token || request.headers.has("Authorization")) return;
    if (/[^ -~]/.test(token)) throw new Problem(401, "unauthenticated", "That is not a token; copy it again.");
    request.headers.set("Authorization", `Bearer ${token}`);
  },
});

/** Resolves to a call's data, or throws a Problem. An aborted call throws its AbortError. */
export async function ok<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch((cause: unknown) => {
    const aborted = cause instanceof DOMException && cause.name === "AbortError";
    throw aborted || cause instanceof Problem ? cause : unreachable(0);
  });
  if (response.ok) return data as T;
  const { code, detail } = (error ?? {}) as { code?: string; detail?: string };
  if (!code) throw unreachable(response.status); // a load balancer answered
  throw new Problem(response.status, code, detail ?? code, Number(response.headers.get("Retry-After")) || undefined);
}
