import { api, ok, type Instance } from "../lib/api";
import { capital, count } from "../lib/format";
import { useList, useLoad } from "../lib/load";
import { Empty, Fill, State } from "../ui";
import { Act } from "./Actions";
import { activate, cordon, drain, forget, readHost, revoke, type Host } from "./hostOperations";
import { link } from "./location";
import { Heading, Loaded, Paged, Percent, Table, Tile, When, WorldLink, type ViewProps } from "./parts";
import { Tail } from "../ui/terminal";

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
          <h2>Games</h2>
          <Games host={host} />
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

/** Log follows the agent's log. */
function Log({ name }: { name: string }) {
  const read = async (signal: AbortSignal) =>
    (await ok(api.GET("/v1/hosts/{name}/log", { params: { path: { name } }, parseAs: "text", signal }))) ?? "";
  const log = useLoad(read, [name], { every: 5000 });
  return <Loaded from={log}>{(text) => <Tail label="Log" text={text || "The host has written nothing."} />}</Loaded>;
}

/** Games lists what a host runs, with why each is still there if the host drains. */
function Games({ host }: { host: Host }) {
  const games = useList("/v1/instances", { query: { host: host.name, state: "live" } }, { every: 2000 });
  const why = ({ state, players, retiring }: Instance): string => {
    if (state === "draining") return "It is saving.";
    if (!retiring && host.state !== "draining") return "";
    return players ? "It stays until its players have left." : "It stays until it is replaced, or idle.";
  };
  return (
    <Paged from={games} empty={<p class="muted">It runs no game.</p>}>
      {(items) => (
        <Table stacked label="Games" columns={["World", "Shard", "State", "Players", ""]}>
          {items.map((game) => (
            <tr key={game.id}>
              <td><WorldLink id={game.proxy_id} /></td>
              <td>{game.channel}</td>
              <td><State value={game.state === "ready" && game.retiring ? "retiring" : game.state} /></td>
              <td data-label="Players">{game.players}</td>
              <td class="wide muted">{why(game)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}
