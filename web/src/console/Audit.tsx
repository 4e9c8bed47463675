import type { Schemas } from "../lib/api";
import { useList } from "../lib/load";
import { Empty, Name } from "../ui";
import { link, refine } from "./location";
import { dateText, Heading, Paged, Search, Table, WorldLink, type ViewProps } from "./parts";

/** Audit lists who changed what. */
export function Audit({ query }: ViewProps) {
  const world = query.get("world") ?? "";
  return (
    <>
      <Heading title="Audit log" />
      <div class="filters" role="search">
        <Search label="A world's code or id" value={world} onSearch={(text) => refine({ world: text })} />
      </div>
      <AuditList key={world} world={world} />
    </>
  );
}

/** AuditList is the audit log of one world, or of all. */
export function AuditList({ world }: { world: string }) {
  const entries = useList("/v1/audit", { query: { proxy: world || undefined } }, { every: 10_000 });
  const empty = <Empty title="Nothing has been changed">What admins, services and owners do is listed here.</Empty>;
  return (
    <Paged from={entries} empty={empty}>
      {(items) => (
        <Table stacked label="Audit log" columns={["When", "Who", "Action", "World", "Details"]}>
          {items.map((entry) => (
            <tr key={entry.id}>
              <td>{dateText(entry.at)}</td>
              <td>
                <Name id={entry.actor} name={entry.names?.[entry.actor]} /> <span class="muted">{entry.role}</span>
              </td>
              <td class="mono">{entry.action}</td>
              <td class="wide">
                {entry.proxy_id && <WorldLink id={entry.proxy_id} />}{" "}
                {entry.proxy_id && !world && (
                  <a class="badge" title="Show only this world's entries"
                    href={link(["audit"], { world: entry.proxy_id })}>
                    filter
                  </a>
                )}
              </td>
              <td class="wide muted">{describeEntry(entry)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}

/** describeEntry gives a change as its old and new values, and a player by name. */
function describeEntry({ detail, names }: Schemas["AuditEntry"]): string {
  type Values = Record<string, unknown>;
  const { fields, old, new: now, player } =
    detail as { fields?: string[]; old?: Values; new?: Values; player?: string };
  if (!fields || !old || !now) return describe({ ...(detail as Values), player: names?.[player ?? ""] ?? player });
  const change = (field: string) =>
    field in now ? `: ${describe(old[field]) || "none"} → ${describe(now[field]) || "none"}` : " changed";
  return fields.map((field) => field.replaceAll("_", " ") + change(field)).join("; ");
}

/** describe writes any JSON as a line of text. */
function describe(detail: unknown): string {
  if (detail === null || detail === undefined) return "";
  if (Array.isArray(detail)) return detail.map(describe).join("; ");
  if (typeof detail !== "object") return typeof detail === "string" ? detail : JSON.stringify(detail);
  return Object.entries(detail)
    .map(([key, value]) => [key.replaceAll("_", " "), describe(value)])
    .filter(([, text]) => text)
    .map((pair) => pair.join(": "))
    .join(", ");
}
