const units = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
] as const;

/** A length of time in its largest units: "45 s", "2 h 5 min". */
export function span(seconds: number, parts = 2): string {
  let left = Math.max(Math.round(seconds), 0);
  const first = units.findIndex(([size]) => left >= size);
  if (first < 0) return "0 s";
  const words = units.slice(first, first + parts).flatMap(([size, unit]) => {
    const n = Math.floor(left / size);
    left -= n * size;
    return n ? [`${n} ${unit}`] : [];
  });
  return words.join(" ");
}

/** How far a time is from now: "just now", "5 min ago", "in 2 h". */
export function ago(time: string | number | Date): string {
  const seconds = (Date.now() - new Date(time).getTime()) / 1000;
  if (Math.abs(seconds) < 5) return "just now";
  return seconds > 0 ? `${span(seconds, 1)} ago` : `in ${span(-seconds, 1)}`;
}

/** "1 player", "1,200 players". */
export function count(n: number, one: string, many = one.replace(/([^aeiou])y$/, "$1ie") + "s"): string {
  return `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
}

/** "950 B", "1.2 GB": in thousands, as traffic is billed. */
export function bytes(n: number): string {
  const names = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), names.length - 1);
  return `${(n / 1000 ** power).toLocaleString("en", { maximumFractionDigits: 1 })} ${names[power] ?? ""}`;
}

/** Starts text with a capital. */
export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Gives text a capital and a full stop. */
export const sentence = (text: string): string => capital(text) + (/[.!?]$|^$/.test(text) ? "" : ".");

/** A profile's name, with its mode if that says more. */
export const profileLabel = ({ name, mode }: { name: string; mode: string }): string =>
  mode && mode !== name ? `${name} (${mode})` : name;

const reasons = new Map([
  ["starting", "The world is starting"],
  ["full", "Every seat is taken"],
  ["no_capacity", "Waiting for a free server"],
  ["stopping", "The world is saving, and will start again"],
  ["start_failed", "The world failed to start"],
]);

const endings = new Map([
  ["idle", "nobody was playing"],
  ["done", "its last game said that it was done"],
  ["proxy_ended", "the world was ended"],
  ["instance_ended", "one of its games ended"],
  ["shutdown", "the manager was shut down"],
]);

/** Words for why a run ended. What somebody typed is shown as they typed it. */
export function endingText({ reason, stopped_by }: { reason: string; stopped_by?: string }): string {
  return stopped_by ? reason : (endings.get(reason) ?? reason.replace(/^start_failed/, "it failed to start"));
}

const fields = new Map([["max_players", "the player cap"], ["hosts", "a host's name"], ["warm", "the spares"]]);

/** Puts a refusal's detail into a person's words: its field by a label, and no advice that is about the API. */
export function plainly(detail: string, labels: Record<string, string> = {}): string {
  const [cause = "", ...remedies] = detail.split("; ");
  const named = cause.replace(/^(?:body\.)?([a-z][\w.]*?)(?:\[\d+\])?(?=:? )/, (whole, field: string) =>
    labels[field] ?? fields.get(field) ?? (whole === field ? field.replaceAll("_", " ") : field));
  return [named, ...remedies.filter((remedy) => !/\/v1\/|openapi|send it as/.test(remedy))].join("; ");
}

/** Words for why a player waits. Any other reason is only tidied. */
export function reasonText(reason: string | null | undefined): string {
  if (!reason) return "";
  return reasons.get(reason) ?? capital(/^\w+$/.test(reason) ? reason.replaceAll("_", " ") : reason);
}
