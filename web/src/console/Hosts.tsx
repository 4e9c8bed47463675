import { base } from "../lib/api";
import { count } from "../lib/format";
import { useList } from "../lib/load";
import { Empty, State } from "../ui";
import { Blueprint } from "./Blueprint";
import type { Host } from "./hostOperations";
import { link } from "./location";
import { Heading, Paged, Percent, Table, Tabs } from "./parts";
import { Servers } from "./Servers";

/** Hosts shows plain machines, what they should run, and the servers that others have started. */
export function Hosts() {
  const tabs = [
    { tab: "", label: "Machines", panel: <Machines /> },
    { tab: "blueprint", label: "Blueprint", panel: <Blueprint /> },
    { tab: "servers", label: "Registry", panel: <Servers /> },
  ];
  return (
    <>
      <Heading title="Hosts" />
      <Tabs label="Hosts" tabs={tabs} />
    </>
  );
}

function Machines() {
  const hosts = useList("/v1/hosts", {}, { every: 2000 });
  const empty = (
    <Empty title="No hosts yet">
      <p>
        Give <code>worldtree.yaml</code> a provider of kind <code>hosts</code>, and make a token with{" "}
        <code>worldtree token --role host --sub NAME</code>.
        With it, run <code>worldtree host</code> on the machine, pointed at <code>{base}</code>.
      </p>
    </Empty>
  );
  return (
    <Paged from={hosts} empty={empty}>
      {(items) => (
        <Table stacked label="Hosts" columns={["Host", "State", "Region", "CPU", "Memory", "Players", "Containers"]}>
          {items.map((host) => <Machine key={host.name} host={host} />)}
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
        <Percent label="CPU" share={host.load.cpu} />
      </td>
      <td class="gauge" data-label="Memory">
        <Percent label="Memory" share={host.load.memory} />
      </td>
      <td data-label="Players">{host.players.toLocaleString()}</td>
      <td data-label="Containers">{host.containers.toLocaleString()}</td>
    </tr>
  );
}
