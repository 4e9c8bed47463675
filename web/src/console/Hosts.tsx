import { api, base, ok } from "../lib/api";
import { count } from "../lib/format";
import { usePages } from "../lib/load";
import { Empty, Fill, State } from "../ui";
import { Blueprint } from "./Blueprint";
import type { Host } from "./hostOperations";
import { link } from "./location";
import { Heading, Paged, Table, type ViewProps } from "./parts";
import { Servers } from "./Servers";

const tabs = [
  { tab: "", label: "Machines", Panel: Machines },
  { tab: "blueprint", label: "Blueprint", Panel: Blueprint },
  { tab: "servers", label: "Registry", Panel: Servers },
];

/** Hosts shows plain machines, what they should run, and the servers that others have started. */
export function Hosts({ query }: ViewProps) {
  const shown = tabs.find(({ tab }) => tab === (query.get("tab") ?? ""));
  return (
    <>
      <Heading title="Hosts" />
      <nav class="panels" aria-label="Hosts">
        {tabs.map(({ tab, label }) => (
          <a key={tab} href={link(["hosts"], { tab })} aria-current={tab === shown?.tab ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {shown ? <shown.Panel /> : <Empty title="No such page">Choose one of the tabs.</Empty>}
    </>
  );
}

function Machines() {
  const hosts = usePages((cursor, signal) => ok(api.GET("/v1/hosts", { params: { query: { cursor } }, signal })), [], { every: 2000 });
  const empty = (
    <Empty title="No hosts yet">
      <p>
        Give <code>worldtree.yaml</code> a provider of kind <code>hosts</code>, and make a token with <code>worldtree token --role host --sub NAME</code>.
        With it, run <code>worldtree host</code> on the machine, pointed at <code>{base}</code>.
      </p>
    </Empty>
  );
  return (
    <Paged from={hosts} empty={empty}>
      {(items) => (
        <Table stacked label="Hosts" columns={["Host", "State", "Region", "CPU", "Memory", "Players", "Containers"]}>
          {items.map((host) => (
            <Machine key={host.name} host={host} />
          ))}
        </Table>
      )}
    </Paged>
  );
}

function Machine({ host }: { host: Host }) {
  const faults = host.faults.length;
  return (
    <tr>
      <td>
        <a href={link(["hosts", host.name])}>
          <strong>{host.name}</strong>
        </a>
      </td>
      <td>
        <State value={host.state} /> {faults > 0 && <span class="badge bad">{count(faults, "fault")}</span>}{" "}
        {host.builds.some((build) => build.state === "pulling") && <span class="badge">pulling</span>}
      </td>
      <td>{host.region}</td>
      <td class="gauge" data-label="CPU">
        <Share label="CPU" share={host.load.cpu} />
      </td>
      <td class="gauge" data-label="Memory">
        <Share label="Memory" share={host.load.memory} />
      </td>
      <td data-label="Players">{host.players.toLocaleString()}</td>
      <td data-label="Containers">{host.containers.toLocaleString()}</td>
    </tr>
  );
}

/** Share is a bar and a percentage for a number from 0 to 1. */
export function Share({ label, share }: { label: string; share: number }) {
  const percent = Math.round(share * 100);
  return (
    <span class="percent">
      <Fill label={label} value={percent} max={100} />
      {percent}%
    </span>
  );
}
