import type { Schemas } from "../lib/api";
import { count } from "../lib/format";
import { useGet } from "../lib/load";
import { Empty, Fill } from "../ui";
import { Ended } from "./Instances";
import { Heading, Loaded, Table, Tile } from "./parts";
import { figure, Plot } from "./Plot";

type Figures = Schemas["Figures"];
type Measure = Exclude<keyof Figures, "at" | "joins">;

const plots: { title: string; unit: string; measures: Record<string, Measure> }[] = [
  { title: "Players", unit: "count", measures: { Playing: "players", Queued: "queued" } },
  { title: "Servers", unit: "count", measures: { Instances: "instances", "Worlds awake": "proxies_running" } },
  { title: "Joins", unit: "calls a second", measures: { Joins: "joins_per_second" } },
  { title: "Join latency", unit: "milliseconds", measures: { Median: "join_p50_ms", p99: "join_p99_ms" } },
  { title: "Time to a seat", unit: "milliseconds", measures: { Median: "seat_p50_ms", p99: "seat_p99_ms" } },
];

// The series is all zeros where nothing was recorded, and an outage must not be drawn as a drop to none.
const recorded = (f: Figures) => f.players + f.proxies_running + f.instances + f.queued + f.joins_per_second > 0;
const ms = (value: number | null) => (value === null ? "–" : `${figure(value)} ms`);

/** Overview is the whole installation at a glance. */
export function Overview() {
  const overview = useGet("/v1/overview", {}, { every: 3000 });
  return (
    <>
      <Heading title="Overview" />
      <Loaded from={overview}>
        {({ now, instances, providers, series, step }) => (
          <>
            <dl class="tiles">
              <Tile label="Players" value={figure(now.players)}>in a game now</Tile>
              <Tile label="Worlds" value={figure(now.proxies_running)}>awake</Tile>
              <Tile label="Instances" value={figure(now.instances)}>
                {instances.starting} starting, {instances.draining} draining
              </Tile>
              <Tile label="Queued" value={figure(now.queued)} tone={now.queued ? "warn" : ""}>waiting for a seat</Tile>
              <Tile label="Joins a second" value={figure(now.joins_per_second)} tone={now.joins.failed ? "bad" : ""}>
                {now.joins.failed} failed in 1 min
              </Tile>
              <Tile label="Join latency" value={ms(now.join_p50_ms)}>
                {now.join_p99_ms === null ? "no joins in 1 min" : `p99 ${ms(now.join_p99_ms)}`}
              </Tile>
            </dl>
            <div class="plots">
              <Plots series={series} step={step} />
            </div>
            <h2>Providers</h2>
            <Table label="Providers"
              columns={["Provider", "Kind", "Region", "Containers", "Spare", "Waiting for room"]}>
              {providers.map((provider) => <Provider key={provider.name} provider={provider} />)}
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
  const first = Math.min(series.findIndex(recorded), series.length - 1 - Math.ceil(480 / step));
  const shown = series.slice(Math.max(0, first));
  const times = shown.map((point) => point.at);
  const values = (key: Measure) => shown.map((point) => (recorded(point) ? point[key] : null));
  return plots.map(({ title, unit, measures }) => {
    const lines = Object.entries(measures).map(([label, key]) => ({ label, values: values(key) }));
    return <Plot key={title} {...{ title, unit, times, lines }} />;
  });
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
  const failed = useGet("/v1/instances", { query: { state: "failed", limit: 50 } }, { every: 5000 });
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
