import { client } from "../lib/api";
import { store } from "../lib/store";

const echoes = 5;
const timeoutMs = 3000;

/** pings holds the round trip to each region that has answered, in milliseconds. */
export const pings = store<ReadonlyMap<string, number>>(new Map());

let round: Promise<void> | null = null;
let measured = false;

/** measure pings every region that has room. Each result shows as it comes, and failures are ignored. */
export function measure(): Promise<void> {
  return (round ??= pingAll()
    .catch(() => undefined)
    .finally(() => {
      round = null;
      measured = true;
    }));
}

/** knownPings gives the pings for a quick play. It waits only for the page's first round, and for a second at most. */
export async function knownPings(): Promise<Record<string, number>> {
  if (!measured) await Promise.race([measure(), new Promise((resolve) => setTimeout(resolve, 1000))]);
  return Object.fromEntries(pings.get());
}

async function pingAll(): Promise<void> {
  const regions = await client.regions();
  pings.set(new Map([...pings.get()].filter(([name]) => regions.some((region) => region.name === name))));
  await Promise.all(
    regions.map(async ({ name, ping_url }) => {
      // A page on HTTPS may not open a plain socket, and then the constructor throws.
      const trips = ping_url ? await echo(ping_url).catch(() => []) : [];
      const median = trips.sort((a, b) => a - b)[trips.length >> 1];
      const next = new Map(pings.get());
      if (median === undefined) next.delete(name);
      else next.set(name, Math.max(Math.round(median), 1));
      pings.set(next);
    }),
  );
}

/** echo times round trips on a WebSocket, which the page's policy allows to any host, unlike a fetch. */
function echo(url: string): Promise<number[]> {
  return new Promise((resolve) => {
    const socket = new WebSocket(url.replace(/^http/i, "ws"));
    const trips: number[] = [];
    let sent = 0;
    const finish = (): void => {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      socket.close();
      resolve(trips);
    };
    const timer = setTimeout(finish, timeoutMs);
    const send = (): void => {
      sent = performance.now();
      socket.send("ping");
    };
    socket.onopen = send;
    socket.onmessage = () => (trips.push(performance.now() - sent) < echoes ? send() : finish());
    socket.onclose = finish;
  });
}

/** Ping shows the round trip to a region, or nothing if it is not known. */
export function Ping({ region }: { region: string }) {
  const ms = pings.use().get(region);
  if (ms === undefined) return null;
  const tone = ms < 80 ? "good" : ms < 160 ? "warn" : "bad";
  return <span class={`ping ${tone}`} title={`Your ping to ${region}`}>{ms} ms</span>;
}
