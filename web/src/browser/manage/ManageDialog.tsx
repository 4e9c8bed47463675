import { useEffect, useState } from "preact/hooks";
import { client, type Proxy } from "../../lib/api";
import { useEvents } from "../../lib/events";
import { count } from "../../lib/format";
import { Dialog, State, toast } from "../../ui";
import { Emblem } from "../Emblem";
import { join } from "../join/attempt";
import { History } from "./History";
import { Overview } from "./Overview";
import { Players } from "./Players";
import { Settings } from "./Settings";

const tabs = { Overview, Players, Settings, History };

/** ManageDialog is where an owner runs their world. */
export function ManageDialog({ first, onClose }: { first: Proxy; onClose(): void }) {
  const [world, setWorld] = useState(first);
  const [tab, setTab] = useState<keyof typeof tabs>("Overview");
  useEvents((event) => {
    if (event.proxy?.id === first.id) setWorld(event.proxy);
    if (event.type === "resync") client.proxy(first.id).then(setWorld, () => undefined);
  });
  useEffect(() => {
    if (world.state !== "ended") return;
    toast(`${world.name} has ended.`);
    onClose();
  }, [world.state]);
  const play = (): void => {
    onClose();
    join(world);
  };
  const Tab = tabs[tab];
  return (
    <Dialog title={world.name} onClose={onClose}>
      <div class="stack manage">
        <div class="world-brief">
          <Emblem seed={world.id} />
          <div class="grow">
            <State value={world.state} /> {world.closed && <span class="badge">closed</span>}
            <p class="muted">{count(world.players, "player")}</p>
          </div>
          <button class="primary" disabled={world.closed} onClick={play}>Join</button>
        </div>
        <div class="world-tabs">
          {(Object.keys(tabs) as (keyof typeof tabs)[]).map((name) => (
            <button key={name} aria-pressed={name === tab} onClick={() => setTab(name)}>{name}</button>
          ))}
        </div>
        <Tab world={world} onChange={setWorld} />
      </div>
    </Dialog>
  );
}
