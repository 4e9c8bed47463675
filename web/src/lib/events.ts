import type { Watch } from "@worldtree/sdk/client";
import { useEffect, useRef } from "preact/hooks";
import { client, type Event, onToken } from "./api";
import { store } from "./store";

/** A drop shorter than this is not worth a banner. */
const grace = 1000;

/** How many worlds a socket may name. A page that has heard of more than that names those that it shows. */
export const maxShown = 200;
/** Keeps well below the manager's limit on a socket's messages. */
const showEvery = 1000;

const heard = new Set<string>();
/** The ids that each component shows. */
const shown = new Map<object, string[]>();
const narrowed = store(false);
let showTimer: number | undefined;

const handlers = new Set<(event: Event) => void>();
const online = store(true);
let watch: Watch | undefined;
/** Set from a drop until the socket is back. */
let offlineTimer: number | undefined;

function onOnline(up: boolean): void {
  if (!up) {
    offlineTimer ??= setTimeout(() => online.set(false), grace);
    return;
  }
  clearTimeout(offlineTimer);
  offlineTimer = undefined;
  online.set(true);
}

function open(): void {
  watch?.close();
  watch = client.watch({ onOnline, onEvent: (event) => onEvent(event as Event) });
  show();
}

function onEvent(event: Event): void {
  if (event.proxy && shown.size > 0 && !narrowed.get() && heard.add(event.proxy.id).size > maxShown) {
    narrowed.set(true);
    show();
  }
  [...handlers].forEach((handle) => handle(event));
}

function show(): void {
  if (!narrowed.get()) return;
  showTimer ??= setTimeout(() => {
    showTimer = undefined;
    watch?.show([...new Set([...shown.values()].flat())].slice(-maxShown));
  }, showEvery);
}

function start(): void {
  if (watch) return;
  onToken(open);
  addEventListener("online", () => watch?.redial());
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && offlineTimer) watch?.redial();
  });
  open();
}

/** Calls handler with each event of the page's one socket, and with a resync whenever some may have been missed. */
export function useEvents(handler: (event: Event) => void): void {
  const latest = useRef(handler);
  latest.current = handler;
  useEffect(() => {
    const handle = (event: Event): void => latest.current(event);
    handlers.add(handle);
    start();
    return () => void handlers.delete(handle);
  }, []);
}

/** Names the worlds that a component shows. */
export function useShown(ids: string[]): void {
  const owner = useRef(null);
  useEffect(() => {
    shown.set(owner, ids);
    show();
    return () => void shown.delete(owner);
  }, [ids.join()]);
}

/** Whether the page hears only of the worlds that are named with useShown. */
export function useNarrowed(): boolean {
  return narrowed.use();
}

/** Whether the event socket is up. */
export function useOnline(): boolean {
  useEffect(start, []);
  return online.use();
}
