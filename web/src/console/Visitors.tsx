import { useEffect } from "preact/hooks";
import type { Proxy } from "../lib/api";
import { useList } from "../lib/load";
import { useUnticketed } from "../lib/unticketed";
import { Empty } from "../ui";
import { Act } from "./Actions";
import { kick } from "./operations";
import { Paged, PlayerLink, Table, When } from "./parts";
import { useChanges } from "./live";

export function Visitors({ proxy }: { proxy: Proxy }) {
  return (
    <>
      {!proxy.unticketed && <Admitted proxy={proxy} />}
      <Reported proxy={proxy} />
    </>
  );
}

function Reported({ proxy }: { proxy: Proxy }) {
  const empty = proxy.unticketed && (
    <Empty title={proxy.players ? "The game gives no names" : "Nobody is playing"}>
      Its players bring no ticket, and show up here as the game reports them.
    </Empty>
  );
  return (
    <Paged from={useUnticketed(proxy)} empty={empty}>
      {(items) => (
        <Table label="Players without tickets" columns={["Name, as the game reports it", "Shard", "Entered", ""]}>
          {items.map(({ name, instance_id, channel, since }) => (
            <tr key={instance_id + name}>
              <td class="wide">
                <bdi>{name}</bdi>
              </td>
              <td>{channel}</td>
              <td>
                <When time={since} />
              </td>
              <td>
                <Act class="quiet small" label={`Kick ${name}`} operation={kick(proxy, name)}>Kick</Act>
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}

function Admitted({ proxy }: { proxy: Proxy }) {
  const visitors = useList("/v1/proxies/{proxy}/players", { path: { proxy: proxy.id } });
  const empty = proxy.address && proxy.players ? (
    <Empty title="No known player is on">Those who dial its address without a join have no player id.</Empty>
  ) : (
    <Empty title="Nobody is playing">Players show up here once a game has admitted them.</Empty>
  );
  useEffect(visitors.reload, [proxy.players]);
  useChanges((event) => event.collection?.proxy_id === proxy.id, visitors.reload);
  return (
    <Paged from={visitors} empty={empty}>
      {(items) => (
        <Table label="Who is on" columns={["Player", "Character", "Shard", "Entered"]}>
          {items.map((v) => (
            <tr key={v.player}>
              <td class="wide">
                <PlayerLink id={v.player} name={v.name} />
              </td>
              <td>{v.character}</td>
              <td>{v.channel}</td>
              <td>
                <When time={v.since} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Paged>
  );
}
