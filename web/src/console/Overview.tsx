import { api, ok, type Schemas } from "../lib/api";
import { count } from "../lib/format";
import { useLoad } from "../lib/load";
import { Empty, Fill } from "../ui";
import { Ended } from "./Instances";
import { Heading, Loaded, Table } from "./parts";
import { figure, Plot } from "./Plot";

type Figures = Schemas["Figures"];
type Measure = Exclude<keyof Figures, "at" | "joins">;

const plots: { title: string; unit: string; lines: Record<string, Measure> }[] = [
  { title: "Players", unit: "count", lines: { Playing: "players", Queued: "queued" } },
  { title: "Servers", unit: "count", lines: { Instances: "instances", "Worlds awake": "proxies_running" } },
  { title: "Joins", unit: "calls a second", lines: { Joins: "joins_per_second" } },
  { title: "Join latency", unit: "milliseconds", lines: { Median: "join_p50_ms", p99: "join_p99_ms" } },
  { title: "Time to a seat", unit: "milliseconds", lines: { Median: "seat_p50_ms", p99: "seat_p99_ms" } },
];

// The series is all zeros where nothing was recorded, and an outage must not be drawn as a drop to none.
const recorded = (f: Figures) => f.players + f.proxies_running + f.instances + f.queued + f.joins_per_second > 0;
const ms = (value: number | null) => (value === null ? "–" : `${figure(value)} ms`);

/** Overview is the whole installation at a glance. */
export function Overview() {
  const overview = useLoad((signal) => ok(api.GET("/v1/overview", { signal })), [], { every: 3000 });
  return (
    <>
      <Heading title="Overview" />
      <Loaded from={overview}>
        {({ now, instances, providers, series, step }) => (
          <>
            <dl class="tiles">
              <Tile label="Players" value={figure(now.players)} note="in a game now" />
              <Tile label="Worlds" value={figure(now.proxies_running)} note="awake" />
              <Tile label="Instances" value={figure(now.instances)} note={`${instances.starting} starting, ${instances.draining} draining`} />
              <Tile label="Queued" value={figure(now.queued)} note="waiting for a seat" tone={now.queued ? "warn" : ""} />
              <Tile label="Joins a second" value={figure(now.joins_per_second)} note={`${now.joins.failed} failed in 1 min`} tone={now.joins.failed ? "bad" : ""} />
              <Tile label="Join latency" value={ms(now.join_p50_ms)} note={now.join_p99_ms === null ? "no joins in 1 min" : `p99 ${ms(now.join_p99_ms)}`} />
            </dl>
            <div class="plots">
              <Plots series={series} step={step} />
            </div>
            <h2>Providers</h2>
            <Table label="Providers" columns={["Provider", "Kind", "Region", "Containers", "Spare", "Waiting for room"]}>
              {providers.map((provider) => (
                <Provider key={provider.name} provider={provider} />
              ))}
            </Table>
            <h2>Recent failures</h2>
            <Failures />
          </>
        )}
      </Loaded>
    </>
  );
}

function Plots({ series, step }: { series: Figures[]; step: number }) {
  // An installation that has just started shows its few minutes, and not a sliver of an empty hour.
  const shown = series.slice(Math.max(0, Math.min(series.findIndex(recorded), series.length - 1 - Math.ceil(480 / step))));
  return (
    <>
      {plots.map(({ title, unit, lines }) => (
        <Plot
          key={title}
          title={title}
          unit={unit}
          times={shown.map((point) => point.at)}
          lines={Object.entries(lines).map(([label, key]) => ({ label, values: shown.map((point) => (recorded(point) ? point[key] : null)) }))}
        />
      ))}
    </>
  );
}

function Tile({ label, value, note, tone }: { label: string; value: string; note: string; tone?: string }) {
  return (
    <div class="card">
      <dt class="muted">{label}</dt>
      <dd>
        <strong class={tone}>{value}</strong>
        <small class="muted">{note}</small>
      </dd>
    </div>
  );
}

function Provider({ provider: p }: { provider: Schemas["ProviderLoad"] }) {
  return (
    <tr>
      <td class="wide">
        <strong>{p.name}</strong>
        {p.error && <div class="bad">{p.error}</div>}
      </td>
      <td>{p.kind}</td>
      <td>{p.region || <span class="muted">any</span>}</td>
      <td>
        {figure(p.containers)}
        {p.capacity !== undefined && (
          <>
            <span class="muted"> of {figure(p.capacity)}</span>
            <Fill value={p.containers} max={p.capacity} label={`Containers on ${p.name}`} />
          </>
        )}
      </td>
      <td>{p.spare ?? <span class="muted">none kept</span>}</td>
      <td class={p.waiting ? "warn" : "muted"}>{p.waiting ? count(p.waiting, "container") : "none"}</td>
    </tr>
  );
}

function Failures() {
  const failed = useLoad((signal) => ok(api.GET("/v1/instances", { params: { query: { state: "failed", limit: 50 } }, signal })), [], { every: 5000 });
  return (
    <Loaded from={failed}>
      {({ items }) =>
        items.length ? (
          <div class="card">
            <Ended instances={items} first={8} worlds />
          </div>
        ) : (
          <Empty title="No instance has failed" />
        )
      }
    </Loaded>
  );
}
