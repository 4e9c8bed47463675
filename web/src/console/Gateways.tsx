import type { Proxy, Schemas } from "../lib/api";
import { bytes } from "../lib/format";
import { useGet } from "../lib/load";
import { Empty, State } from "../ui";
import { link } from "./location";
import { Heading, Loaded, Table, Tile, When } from "./parts";

const refresh = { every: 2000 };

/** Gateways shows those that run, and the worlds that have sent the most through them. */
export function Gateways() {
  return (
    <>
      <Heading title="Gateways" />
      <Loaded from={useGet("/v1/gateways", {}, refresh)}>
        {({ host, items, busiest }) => (
          <>
            {items.length ? <Running gateways={items} /> : <None configured={host !== ""} />}
            {busiest.length > 0 && <Busiest worlds={busiest} />}
          </>
        )}
      </Loaded>
    </>
  );
}

function None({ configured }: { configured: boolean }) {
  return (
    <Empty title="No gateway is linked">
      <p>
        A gateway gives each world a lasting address, at which a game's own client wakes it.{" "}
        {!configured && <>Add <code>gateway</code> to <code>worldtree.yaml</code>. </>}
        Make a token with <code>worldtree token --role gateway --sub NAME</code>, and with it
        run <code>worldtree gateway</code>.
      </p>
    </Empty>
  );
}

function Running({ gateways }: { gateways: Schemas["Gateway"][] }) {
  return (
    <Table stacked label="Gateways" columns={["Gateway", "State", "Ports", "Connections", "Version", "Heard"]}>
      {gateways.map((g) => (
        <tr key={g.name + g.started_at}>
          <td>
            <strong>{g.name}</strong> <span class="mono muted">{g.address}</span>
            {g.fault && <p class="bad">{g.fault}</p>}
          </td>
          <td>
            <State value={g.state} />
          </td>
          <td data-label="Ports">{g.listening.toLocaleString()}</td>
          <td data-label="Connections">{g.connections.toLocaleString()}</td>
          <td data-label="Version">{g.version}</td>
          <td data-label="Heard">
            <When time={g.seen_at} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Busiest({ worlds }: { worlds: Schemas["Traffic"][] }) {
  return (
    <>
      <h2>Worlds that have sent the most</h2>
      <Table stacked label="Traffic" columns={["World", "Sent", "Received", "Connections", "Open now"]}>
        {worlds.map((w) => (
          <tr key={w.proxy_id}>
            <td>
              <a href={link(["worlds", w.proxy_id], { tab: "traffic" })}>
                <bdi>{w.name}</bdi>
              </a>
            </td>
            <td data-label="Sent">{bytes(w.bytes_out)}</td>
            <td data-label="Received">{bytes(w.bytes_in)}</td>
            <td data-label="Connections">{w.connections.toLocaleString()}</td>
            <td data-label="Open now">{w.open.toLocaleString()}</td>
          </tr>
        ))}
      </Table>
    </>
  );
}

/** Traffic is what the gateways have relayed for one world. */
export function Traffic({ proxy }: { proxy: Proxy }) {
  const since = "since it was created";
  return (
    <Loaded from={useGet("/v1/proxies/{proxy}/traffic", { path: { proxy: proxy.id } }, refresh)}>
      {(t) => !proxy.address && !t.connections ? (
        <Empty title="Not behind a gateway">Only a gateway counts bytes and connections.</Empty>
      ) : (
        <dl class="tiles">
          <Tile label="Open connections" value={t.open.toLocaleString()}>now</Tile>
          <Tile label="Connections" value={t.connections.toLocaleString()}>{since}</Tile>
          <Tile label="Sent to players" value={bytes(t.bytes_out)}>{since}</Tile>
          <Tile label="Received" value={bytes(t.bytes_in)}>{since}</Tile>
        </dl>
      )}
    </Loaded>
  );
}
