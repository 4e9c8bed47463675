import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { client, type Profile, type Proxy } from "../../lib/api";
import { useEvents, useShown } from "../../lib/events";
import { count } from "../../lib/format";
import { useGet } from "../../lib/load";
import { Dialog, Failure, Loading, State, toast } from "../../ui";
import { Emblem } from "../Emblem";
import { attempt, join } from "../join/attempt";
import { Access } from "./Access";
import { Console } from "./Console";
import { Files } from "./Files";
import { History } from "./History";
import { Overview } from "./Overview";
import { Players } from "./Players";
import { Settings } from "./Settings";
import type { TabProps } from "./tab";

const tabs: Record<string, (props: TabProps) => ComponentChildren> = {
  Overview, Players, Access, Settings, Console, Files, History,
};

function offers(name: string, profile?: Profile): boolean {
  if (name === "Console") return Boolean(profile?.owner_console);
  return name !== "Files" || Boolean(profile?.folder);
}

/** ManageDialog is where an owner runs their world. */
export function ManageDialog(props: { first: Proxy; onOpen(world: Proxy): void; onClose(): void }) {
  const { first, onOpen, onClose } = props;
  const [world, setWorld] = useState(first);
  const [tab, setTab] = useState("Overview");
  const profile = useGet("/v1/proxies/{proxy}/profile", { path: { proxy: first.id } });
  const playing = attempt.use()?.world.id === world.id;
  useEffect(() => {
    client.proxy(first.id).then((now) => setWorld((had) => (had === first ? now : had)), () => undefined);
  }, []);
  useShown([first.id]);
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
  const Tab = tabs[tab] ?? Overview;
  return (
    <Dialog title={world.name} onClose={onClose}>
      <div class="stack manage">
        <div class="world-brief">
          <Emblem seed={world.id} />
          <div class="grow">
            <State value={world.state} /> {world.closed && <span class="badge">closed</span>}
            <p class="muted">{count(world.players, "player")}</p>
          </div>
          {!playing && <button class="primary" disabled={world.closed} onClick={play}>Join</button>}
        </div>
        {world.maintenance && <p class="notice">Nobody can join during maintenance: {world.maintenance}</p>}
        <div class="world-tabs">
          {Object.keys(tabs).filter((name) => offers(name, profile.data)).map((name) => (
            <button key={name} aria-pressed={name === tab} onClick={() => setTab(name)}>{name}</button>
          ))}
        </div>
        {profile.data && <Tab world={world} profile={profile.data} onChange={setWorld} onOpen={onOpen} />}
        {!profile.data && (profile.error ? <Failure error={profile.error} retry={profile.reload} /> : <Loading />)}
      </div>
    </Dialog>
  );
}
