import type { Proxy } from "../../lib/api";
import { store } from "../../lib/store";
import { owns } from "../session";

const states = ["running", "sleeping"] as const;
const sorts = ["name", "created"] as const;
const flags = ["true", "false"] as const;

/** Filters is both the page's query and that of GET /v1/proxies. */
export interface Filters {
  q?: string;
  mode?: string;
  region?: string;
  state?: (typeof states)[number];
  has_password?: (typeof flags)[number];
  has_room?: "true";
  mine?: true;
  visited?: true;
  settings?: Record<string, string>;
  sort?: (typeof sorts)[number];
}

function read(): Filters {
  const query = new URLSearchParams(location.search);
  const text = (key: string): string | undefined => query.get(key)?.slice(0, 100) || undefined;
  const among = <T extends string>(key: string, values: readonly T[]): T | undefined =>
    values.find((value) => value === query.get(key));
  return {
    q: text("q"),
    mode: text("mode"),
    region: text("region"),
    state: among("state", states),
    has_password: among("has_password", flags),
    has_room: among("has_room", ["true"] as const),
    mine: query.get("mine") === "true" || undefined,
    visited: query.get("visited") === "true" || undefined,
    settings: Object.fromEntries(
      [...query].flatMap(([key, value]) => (key.startsWith("setting.") ? [[key.slice("setting.".length), value]] : [])),
    ),
    sort: among("sort", sorts),
  };
}

/** filters follows the address. */
export const filters = store(read());
addEventListener("popstate", () => filters.set(read()));

/** refine changes filters in the address; "" removes one. Typing on in a search makes no new history entry. */
export function refine(change: Partial<Record<keyof Filters | `setting.${string}`, string>>): void {
  const url = new URL(location.href);
  for (const [key, value] of Object.entries(change)) {
    if (value) url.searchParams.set(key, value);
    else url.searchParams.delete(key);
  }
  if (url.href === location.href) return;
  if (change.q && filters.get().q) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
  filters.set(read());
}

/** clearFilters shows every world of the current tab. */
export function clearFilters(): void {
  const settings = Object.fromEntries(Object.keys(filters.get().settings ?? {}).map((key) => [`setting.${key}`, ""]));
  refine({ q: "", mode: "", region: "", state: "", has_password: "", has_room: "", ...settings });
}

/** narrowed says whether any filter hides worlds. */
export function narrowed(f: Filters): boolean {
  const [setting] = Object.keys(f.settings ?? {});
  return Boolean(f.q ?? f.mode ?? f.region ?? f.state ?? f.has_password ?? f.has_room ?? setting);
}

/** hasRoom is what the manager says. During an upgrade an older replica may not say. */
export function hasRoom(world: Proxy): boolean {
  return world.has_room ?? !world.closed;
}

/** fold comes close to how the manager compares names. JavaScript has no Unicode case folding of its own. */
function fold(name: string): string {
  const lower = name.normalize("NFKD").toLowerCase();
  return lower.replaceAll("ß", "ss").replaceAll("ς", "σ").replaceAll("i\u0307", "i").normalize("NFC");
}

/** matches says whether a world from an event belongs in the list. */
export function matches(world: Proxy, f: Filters, player: string | undefined): boolean {
  return (
    world.state !== "ended" &&
    (f.mine ? owns(world, player) : world.public || Boolean(f.visited)) &&
    Object.entries(f.settings ?? {}).every(([key, value]) => String(world.settings?.[key]) === value) &&
    fold(world.name).includes(fold(f.q?.trim() ?? "")) &&
    (!f.mode || world.mode === f.mode) &&
    (!f.region || world.region === f.region) &&
    (!f.state || world.state === f.state) &&
    (!f.has_password || String(world.has_password) === f.has_password) &&
    (!f.has_room || hasRoom(world))
  );
}

/** before says whether one world sorts ahead of another. */
export function before(a: Proxy, b: Proxy, f: Filters): boolean {
  if (f.sort === "name") return fold(a.name) < fold(b.name);
  if (f.sort === "created") return Date.parse(a.created_at) > Date.parse(b.created_at);
  return a.players > b.players;
}
