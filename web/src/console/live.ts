import { useState } from "preact/hooks";
import { client, get, type Collection, type Event, type Instance, type Proxy } from "../lib/api";
import { useEvents } from "../lib/events";
import { useDelayed } from "../lib/hooks";
import { useLoad } from "../lib/load";
import type { Reading } from "./parts";

export const readProxy = (proxy: string, signal?: AbortSignal) => client.proxy(proxy, { signal });
export const readCollection = (id: string, signal: AbortSignal) =>
  get("/v1/collections/{id}", { path: { id } }, signal);
export const readInstance = (id: string, signal: AbortSignal) => get("/v1/instances/{id}", { path: { id } }, signal);

/** isLive says whether an instance has yet to end. */
export const isLive = (instance: Instance): boolean => instance.state !== "stopped" && instance.state !== "failed";

/** useProxy follows a proxy, given its id or code. */
export function useProxy(ref: string): Reading<Proxy> {
  const named = (p?: Proxy) => [p?.id, p?.code.toLowerCase()].includes(ref.toLowerCase());
  return useLive(ref, readProxy, (e) => (named(e.proxy) ? e.proxy : undefined));
}

export function useCollection(id: string): Reading<Collection> {
  return useLive(id, readCollection, (e) => (e.collection?.id === id ? e.collection : undefined));
}

/** useLive shows the newer of a read and an event. A read dates from its start, so a slow one undoes no event. */
function useLive<T>(
  id: string, read: (id: string, signal: AbortSignal) => Promise<T>, pick: (e: Event) => T | undefined,
): Reading<T> {
  const stamp = () => ({ id, at: performance.now() });
  const [pushed, setPushed] = useState<{ id: string; at: number; value: T }>();
  const load = useLoad(async (signal) => ({ ...stamp(), value: await read(id, signal) }), [id], { every: 10_000 });
  useEvents((event) => {
    const value = pick(event);
    if (value) setPushed({ ...stamp(), value });
  });
  const [newest] = [load.data, pushed].filter((one) => one?.id === id).sort((a, b) => (b?.at ?? 0) - (a?.at ?? 0));
  return { data: newest?.value, error: load.error, reload: load.reload };
}

/** useChanges calls `reload` after the events that matter, at most every 2 s. */
export function useChanges(matters: (e: Event) => boolean, reload: () => void): void {
  const [stale, setStale] = useState(false);
  useEvents((event) => {
    if (matters(event)) setStale(true);
  });
  useDelayed(stale, 2000, () => {
    setStale(false);
    reload();
  });
}
