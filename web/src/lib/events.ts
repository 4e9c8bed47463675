import { useEffect, useRef, useState } from "preact/hooks";
import { base, type Event, getToken, onToken } from "./api";

/** A drop shorter than this is not worth a banner. */
const grace = 1000;
const dialTimeout = 10_000;

const handlers = new Set<(event: Event) => void>();
const onlineWatchers = new Set<(online: boolean) => void>();
let socket: WebSocket | undefined;
let started = false;
let online = true;
let failures = 0;
let redialTimer: number | undefined;
let offlineTimer: number | undefined;

function emit(event: Event): void {
  for (const handle of [...handlers]) handle(event);
}

function setOnline(now: boolean): void {
  online = now;
  for (const watch of onlineWatchers) watch(now);
}

function hangUp(): void {
  clearTimeout(redialTimer);
  if (!socket) return;
  const old = socket;
  socket = undefined;
  old.onmessage = old.onclose = null;
  // Closing during the handshake would be logged as an error.
  if (old.readyState === WebSocket.CONNECTING) old.onopen = () => old.close();
  else old.close();
}

function dial(): void {
  hangUp();
  const ws = (socket = new WebSocket(`${base.replace(/^http/, "ws")}/v1/events`));
  let hellosDue = 1;
  redialTimer = setTimeout(dropped, dialTimeout);
  ws.onopen = () => {
    const token = getToken();
    if (!token) return;
    hellosDue++;
    ws.send(JSON.stringify({ type: "auth", token }));
  };
  ws.onmessage = ({ data }: MessageEvent<string>) => {
    const event = JSON.parse(data) as Event;
    emit(event);
    if ((event.type === "hello" || event.type === "error") && --hellosDue === 0) connected(event.type === "hello");
  };
  ws.onclose = dropped;
}

function connected(accepted: boolean): void {
  clearTimeout(redialTimer);
  clearTimeout(offlineTimer);
  offlineTimer = undefined;
  if (accepted) failures = 0;
  setOnline(true);
  // After the first dial too: something may have changed between a page's first read and now.
  emit({ type: "resync" });
}

function dropped(): void {
  hangUp();
  offlineTimer ??= setTimeout(() => setOnline(false), grace);
  const wait = Math.min(500 * 2 ** failures++, 8000);
  redialTimer = setTimeout(dial, wait * (0.5 + Math.random() / 2));
}

function start(): void {
  if (started) return;
  started = true;
  // A socket that is still dialling will send the new token by itself.
  onToken(() => socket?.readyState === WebSocket.CONNECTING || dial());
  addEventListener("online", dial);
  document.addEventListener("visibilitychange", () => document.hidden || socket || dial());
  dial();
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
  const [now, setNow] = useState(online);
  useEffect(() => {
    onlineWatchers.add(setNow);
    setNow(online);
    start();
    return () => void onlineWatchers.delete(setNow);
  }, []);
  return now;
}
