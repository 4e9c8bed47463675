import { useState } from "preact/hooks";
import { get, type Instance } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { Failure } from "../../ui";
import { Terminal } from "../../ui/terminal";
import type { TabProps } from "./tab";

/** Console follows one of a world's games. It stays on one that has ended, until another runs in its place. */
export function Console({ world, profile }: TabProps) {
  const [channel, setChannel] = useState("");
  const games = useLoad(async (signal) => {
    const history = { path: { proxy: world.id }, query: { limit: 1 } };
    const id = world.collection_id ?? (await get("/v1/proxies/{proxy}/collections", history, signal)).items[0]?.id;
    const instances = id ? (await get("/v1/collections/{id}", { path: { id } }, signal)).instances : [];
    return new Map(instances?.map((instance): [string, Instance] => [instance.channel, instance]));
  }, [world.collection_id], { every: 3000 });
  const shown = games.data?.get(channel) ?? [...(games.data?.values() ?? [])][0];
  return (
    <>
      {games.data && games.data.size > 1 && (
        <select aria-label="Game" value={shown?.channel} onChange={(e) => setChannel(e.currentTarget.value)}>
          {[...games.data.keys()].map((name) => <option key={name}>{name}</option>)}
        </select>
      )}
      <Failure error={games.error} retry={games.reload} />
      {shown && <Terminal key={shown.id} instance={shown.id} typing={profile.owner_console === "write"} />}
      {games.data?.size === 0 && <p class="muted">No game has run yet. Join the world to wake it.</p>}
    </>
  );
}
