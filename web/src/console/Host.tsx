import { useLayoutEffect, useRef } from "preact/hooks";
import { api, ok } from "../lib/api";
import { capital, count } from "../lib/format";
import { useLoad } from "../lib/load";
import { Empty, Fill, State } from "../ui";
import { Act } from "./Actions";
import { activate, cordon, drain, forget, readHost, revoke, type Host } from "./hostOperations";
import { link } from "./location";
import { Heading, Loaded, Percent, Table, Tile, When, type ViewProps } from "./parts";

const offers = {
  active: [cordon, drain, revoke],
  overloaded: [cordon, drain, revoke],
  cordoned: [activate, drain, revoke],
  draining: [activate, cordon, revoke],
  silent: [activate, cordon, revoke, forget],
  revoked: [activate],
};

const notes: Partial<Record<Host["state"], string>> = {
  overloaded: "It is short of CPU or memory, so its instances take no joins until it recovers.",
  revoked: "The manager refuses it. To bring it back, activate it and start its agent again.",
  silent: "It has stopped reporting, so these figures are old. " +
    "Check that the machine is up, and that its agent can reach the manager.",
};

/** HostPage is one host's diagnostics, builds and log. */
export function HostPage({ id }: ViewProps) {
  const reading = useLoad((signal) => readHost(id, signal), [id], { every: 1500 });
  return (
    <Loaded from={reading}>
      {(host) => (
        <>
          <div>
            <Heading title={host.name}>
              <State value={host.state} />
              <div class="buttons">
                {offers[host.state]
                  .map((offer) => offer(host.name))
                  .map((operation) => (
                    <Act key={operation.verb} operation={operation} class={operation.danger ? "danger" : ""}>
                      {operation.verb}
                    </Act>
                  ))}
              </div>
            </Heading>
            <p class="facts muted">
              <span>Region {host.region}</span>
              <span>Provider {host.provider}</span>
              <span class="mono">{host.address}</span>
              <span>{host.platform}</span>
              <span>Version {host.version}</span>
              <span>Seen <When time={host.seen_at} /></span>
            </p>
          </div>
          <Faults faults={[notes[host.state] ?? [], host.faults].flat()} />
          <Tiles host={host} />
          <h2>Builds</h2>
          <HostBuilds host={host} />
          <h2>Log</h2>
          {["silent", "revoked"].includes(host.state)
            ? <p class="muted">The log is on the host, which is not connected.</p>
            : <Log name={host.name} />}
        </>
      )}
    </Loaded>
  );
}

function Faults({ faults }: { faults: string[] }) {
  if (faults.length === 0) return null;
  return <ul class="queues" aria-label="Faults">{faults.map((fault) => <li key={fault}>{capital(fault)}</li>)}</ul>;
}

function Tiles({ host: { load, players, containers } }: { host: Host }) {
  const gauges = [
    { label: `CPU, ${count(load.cores, "core")}`, share: load.cpu },
    { label: `Memory, ${(load.memory_bytes / 2 ** 30).toFixed(1)} GiB`, share: load.memory },
  ];
  const counts = { Players: players, Containers: containers, "Free ports": load.free_ports };
  return (
    <dl class="tiles host-tiles">
      {gauges.map(({ label, share }) => (
        <Tile key={label} label={label} value={`${Math.round(share * 100)}%`}>
          <Fill label={label} value={share} max={1} />
        </Tile>
      ))}
      {Object.entries(counts).map(([label, n]) => <Tile key={label} label={label} value={n.toLocaleString()} />)}
    </dl>
  );
}

function HostBuilds({ host }: { host: Host }) {
  if (host.builds.length === 0) {
    return (
      <Empty title="It has no builds">
        <p>Give it some in the <a href={link(["hosts"], { tab: "blueprint" })}>blueprint</a>.</p>
      </Empty>
    );
  }
  return (
    <Table stacked label="Builds" columns={["Build", "Revision", "Spares", "State", "Details"]}>
      {host.builds.map((build) => (
        <tr key={`${build.name}/${build.revision}`}>
          <td>
            <strong>{build.name}</strong>
          </td>
          <td data-label="Revision">{build.revision}</td>
          <td data-label="Spares">{build.spares}</td>
          <td>
            <State value={build.state} />
          </td>
          <td class={build.failure ? "wide bad" : "wide"}>
            {build.state === "pulling"
              ? <Percent label={`Pull of ${build.name}`} share={build.progress} />
              : build.failure}
          </td>
        </tr>
      ))}
    </Table>
  );
}

/** Log follows the agent's log, and stays at its end unless the reader has scrolled up. */
function Log({ name }: { name: string }) {
  const read = async (signal: AbortSignal) =>
    (await ok(api.GET("/v1/hosts/{name}/log", { params: { path: { name } }, parseAs: "text", signal }))) ?? "";
  const log = useLoad(read, [name], { every: 5000 });
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [log.data]);
  const scrolled = ({ currentTarget: pre }: { currentTarget: HTMLElement }) =>
    (following.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 8);
  return (
    <Loaded from={log}>
      {(text) => (
        <pre ref={box} class="log" role="region" aria-label="Log" tabIndex={0} onScroll={scrolled}>
          {text || "The host has written nothing."}
        </pre>
      )}
    </Loaded>
  );
}
