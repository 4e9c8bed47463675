import { api, ok, type Proxy } from "../lib/api";
import { usePages } from "../lib/load";
import { Empty } from "../ui";
import { Paged, PlayerLink, Table, When } from "./parts";
import { useChanges } from "./live";

/** Visitors lists who is playing in a world. */
export function Visitors({ proxy }: { proxy: Proxy }) {
  const visitors = usePages((cursor, signal) => ok(api.GET("/v1/proxies/{proxy}/players", { params: { path: { proxy: proxy.id }, query: { cursor } }, signal })), [proxy.id]);
  useChanges((event) => event.collection?.proxy_id === proxy.id, visitors.reload);
  return (
    <Paged from={visitors} empty={<Empty title="Nobody is playing">Players show up here once a game has admitted them.</Empty>}>
      {(items) => (
        <Table label="Who is on" columns={["Player", "Character", "Shard", "Entered"]}>
          {items.map((v) => (
            <tr key={v.player}>
              <td class="wide">
                <PlayerLink id={v.player} />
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
