import { base } from "../lib/api";
import { span } from "../lib/format";
import { useList } from "../lib/load";
import { Empty } from "../ui";
import { Paged, Table } from "./parts";

/** Servers lists the registered servers that wait to be allocated. */
export function Servers() {
  const servers = useList("/v1/registry/servers", {}, { every: 5000 });
  const empty = (
    <Empty title="No server is waiting">
      <p>
        Give <code>worldtree.yaml</code> a provider of kind <code>registry</code>, and make a token with{" "}
        <code>worldtree token --role registry</code>. With it, a game server posts its{" "}
        <code>address</code> and <code>priority</code> to <code>{base}/registry/servers</code>.
      </p>
      <p>A server leaves this list once it is allocated.</p>
    </Empty>
  );
  return (
    <Paged from={servers} empty={empty}>
      {(items) => (
        <Table stacked label="Registered servers"
          columns={["Address", "Region", "Priority", "Callback", "Expires in", "Ports", "Attributes"]}>
          {items.map((server) => (
            <tr key={`${server.provider}/${server.address}`}>
              <td class="mono">{server.address}</td>
              <td>{server.region}</td>
              <td data-label="Priority">{server.priority}</td>
              <td data-label="Callback">{server.has_callback ? "yes" : "no"}</td>
              <td data-label="Expires in">{span(server.expires_in)}</td>
              <td class="wide muted">{pairs(server.ports)}</td>
              <td class="wide muted">{pairs(server.attributes)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}

function pairs(values: Record<string, string | number> | null): string {
  return Object.entries(values ?? {})
    .map((pair) => pair.join(": "))
    .join(", ");
}
