import { Client, Problem, type Event as AnyEvent } from "@worldtree/sdk/client";
import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

export { codeOf, Problem } from "@worldtree/sdk/client";
export type { Character, Join, Joined, Party, Progress, Proxy } from "@worldtree/sdk/client";
export type Schemas = components["schemas"];
export type Collection = Schemas["Collection"];
export type Instance = Schemas["Instance"];
export type Profile = Schemas["Profile"];
/** A message of /v1/events, with what only admins get. */
export type Event = AnyEvent & { collection?: Collection };

/** Calls the manager with the current token. */
export let client = new Client(new URL(".", location.href).href);

/** The manager's URL, with any path prefix and no closing slash. */
export const base = client.url;

/** Makes a Problem of whatever was thrown. */
export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  return new Problem("internal", error instanceof Error ? error.message : String(error));
}

export const isToken = (text: string): boolean => /^[\w-]+\.[\w-]+\.[\w-]+$/.test(text);

let token: string | null = null;
const tokenWatchers = new Set<() => void>();

/** Sets the token of every later call, and of the event socket. */
export function setToken(next: string | null): void {
  if (next === token) return;
  token = next;
  client = client.as(token ?? undefined);
  for (const watch of tokenWatchers) watch();
}

/** Sends a file, and tells how much of it has gone, which fetch cannot. */
export function upload(path: string, file: File, onProgress: (share: number) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", base + path);
    request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(new Problem("unreachable", "the upload was cut off; try again"));
    request.onload = () => {
      const refusal = request.response as Partial<Schemas["Problem"]> | null;
      if (request.status === 200) resolve();
      else reject(new Problem(refusal?.code ?? "internal", refusal?.detail ?? `the server answered ${request.status}`));
    };
    request.send(file);
  });
}

/** Has the browser save what a route answers, and tells how many bytes have come. */
export async function download(path: string, name: string, onProgress: (bytes: number) => void): Promise<void> {
  const { body } = await client.fetch(new Request(base + path));
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, out) {
      onProgress((bytes += chunk.length));
      out.enqueue(chunk);
    },
  });
  const href = URL.createObjectURL(await new Response(body?.pipeThrough(counter)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function onToken(watch: () => void): void {
  tokenWatchers.add(watch);
}

/** Has every route, for those that `client` has no method for. A refusal is thrown as a Problem. */
export const api = createClient<paths>({ baseUrl: base, fetch: (request) => client.fetch(request) });

type Get<P extends keyof paths> = NonNullable<paths[P]["get"]>;
export type Params<P extends keyof paths> = Get<P>["parameters"];
export type Answer<P extends keyof paths> = Get<P>["responses"] extends { 200: { content: infer C } }
  ? C[keyof C]
  : never;

/** Reads a route that answers with JSON. */
export function get<P extends keyof paths>(path: P, params: Params<P>, signal?: AbortSignal): Promise<Answer<P>> {
  // openapi-fetch's types cannot follow a path that is itself a type parameter.
  return ok(api.GET(path as never, { params, signal } as never)) as Promise<Answer<P>>;
}

/** Resolves to a call's data. */
export async function ok<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}
