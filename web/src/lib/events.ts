import type { Watch } from "@worldtree/sdk/client";
import { useEffect, useRef } from "preact/hooks";
import { client, type Event, onToken } from "./api";
import { store } from "./store";

/** A drop shorter than this is not worth a banner. */
const grace = 1000;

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
  watch = client.watch({ onOnline, onEvent: (event) => [...handlers].forEach((handle) => handle(event as Event)) });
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

/** Whether the event socket is up. */
export function useOnline(): boolean {
  useEffect(start, []);
  return online.use();
}
