import type { Proxy } from "../lib/api";
import { store } from "../lib/store";
import { Icon, Shell } from "../ui";
import { Account } from "./Account";
import { attempt, catchUp, exitNotice } from "./join/attempt";
import { CodeDialog } from "./join/JoinDialog";
import { WorldList } from "./list/WorldList";
import { explain } from "./words";
import { CreateDialog } from "./manage/CreateDialog";
import { ManageDialog } from "./manage/ManageDialog";
import { following, party } from "./party";
import { PartyDialog } from "./PartyDialog";
import { QuickPlay } from "./QuickPlay";
import { displayName } from "./session";

type Panel =
  | { name: "account" | "code" | "create" }
  | { name: "party"; invite?: string }
  | { name: "manage"; world: Proxy };

/** panel is the dialog that is open over the list. */
export const panel = store<Panel | null>(null);

const close = (): void => panel.set(null);
const manage = (world: Proxy): void => panel.set({ name: "manage", world });

/** Panels shows that dialog, also over a game. */
export function Panels() {
  const open = panel.use();
  switch (open?.name) {
    case "account":
      return <Account onClose={close} />;
    case "code":
      return <CodeDialog onClose={close} />;
    case "create":
      return <CreateDialog onCreated={manage} onClose={close} />;
    case "party":
      return <PartyDialog invite={open.invite} onJoin={() => panel.set({ name: "party" })} onClose={close} />;
    case "manage":
      return <ManageDialog key={open.world.id} first={open.world} onOpen={manage} onClose={close} />;
    default:
      return null;
  }
}

/** PartyAhead lets a member who was not there when their party left go after it. */
function PartyAhead() {
  const now = party.use();
  if (attempt.use() || !now?.proxy_id || !following()) return null;
  const { proxy_id, leader } = now;
  const go = () => catchUp(proxy_id, leader).catch((error: unknown) => exitNotice.set(explain(error)));
  return (
    <div class="notice" role="status">
      <span class="grow">Your party is playing.</span>
      <button class="primary small" onClick={go}>Follow them</button>
    </div>
  );
}

/** Lobby is the page while the player is in no game. */
export function Lobby() {
  const members = party.use()?.members.length;
  const name = displayName.use();
  const why = exitNotice.use();
  const actions = (
    <>
      <button class="quiet" onClick={() => panel.set({ name: "party" })}>
        <Icon name="users" /> Party {members && <span class="badge">{members}</span>}
      </button>
      <button class="quiet account" aria-label={`You: ${name}`} onClick={() => panel.set({ name: "account" })}>
        <span class="initial">{[...name][0]}</span>
        <bdi>{name}</bdi>
      </button>
    </>
  );
  return (
    <Shell title="Worlds" actions={actions}>
      <div class="lobby">
        {why && (
          <div class="notice" role="status">
            <span class="grow">{why}</span>
            <button class="quiet small" aria-label="Dismiss" onClick={() => exitNotice.set("")}>
              <Icon name="close" />
            </button>
          </div>
        )}
        <PartyAhead />
        <div class="lobby-head">
          <div class="grow">
            <h1>Find a world</h1>
            <p class="muted">A sleeping world wakes when you join.</p>
          </div>
          <button onClick={() => panel.set({ name: "code" })}>
            <Icon name="link" /> Join by code
          </button>
          <button onClick={() => panel.set({ name: "create" })}>
            <Icon name="plus" /> Create a world
          </button>
        </div>
        <QuickPlay />
        <WorldList onManage={manage} />
      </div>
    </Shell>
  );
}
