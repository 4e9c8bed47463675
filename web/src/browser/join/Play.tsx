import { useEffect, useState } from "preact/hooks";
import type { Joined, Proxy } from "../../lib/api";
import { Loading } from "../../ui";
import { displayName, owns } from "../session";
import { leave, moveTo, rejoin } from "./attempt";

/** Play fetches the demo game, which the list does not need, and gives it the whole page. */
export function Play({ world, joined, onManage }: { world: Proxy; joined: Joined; onManage(): void }) {
  const [game, setGame] = useState<typeof import("../../game") | null>(null);
  useEffect(() => {
    import("../../game").then(setGame, () => leave("The game could not be loaded. Reload the page and join again."));
  }, []);
  if (!game) return <Loading />;
  const name = displayName.get();
  return (
    <game.Game joined={joined} proxy={world} name={name} rejoin={() => rejoin(world)} onLeave={leave}
      onMove={moveTo} onManage={owns(world) ? onManage : undefined} />
  );
}
