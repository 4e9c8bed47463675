import "../ui/theme.css";
import "./browser.css";
import { render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { client, type Proxy } from "../lib/api";
import { useEvents } from "../lib/events";
import { Questions } from "./Account";
import { attempt, exitNotice, leave, onJoinEvent, showForm } from "./join/attempt";
import { JoinDialog } from "./join/JoinDialog";
import { Play } from "./join/Play";
import { takeFragment } from "./links";
import { Lobby, panel, Panels } from "./Lobby";
import { party, readParty } from "./party";
import { identify, me, signInByLink } from "./session";
import { explain } from "./words";

// An outage is shown by the page's banner, and the resync that follows it tries again.
const tryIdentify = (): Promise<void> => identify().catch(() => undefined);

/** followLink signs in, and acts on the link by which the player came. */
async function followLink(): Promise<void> {
  const fragment = takeFragment();
  const [token, world, invite] = ["token", "join", "party"].map((key) => fragment.get(key));
  await tryIdentify();
  try {
    if (token) await signInByLink(token, leave);
    if (invite) panel.set({ name: "party", invite });
    if (world) showForm(await client.proxy(world));
  } catch (error) {
    exitNotice.set(explain(error, { not_found: "That invite leads to no world. Ask for a new link." }));
  }
}

function App() {
  const now = attempt.use();
  useEffect(() => void readParty(), [me.use()]);
  useEvents((event) => {
    if (event.type === "party") party.set(event.party ?? null);
    if (event.type === "resync") void tryIdentify().then(readParty);
    if (event.type === "error" && event.code === "unauthenticated") void tryIdentify();
    onJoinEvent(event);
  });
  useEffect(() => {
    if (now?.step === "seated") panel.set(null);
  }, [now?.step]);
  const game = now?.step === "seated" && now.joined.connection?.client === "demo" ? now : null;
  useReturnFocus(now !== null);
  const manage = (world: Proxy) => panel.set({ name: "manage", world });
  return (
    <>
      {/* It stays, so that the list keeps its place. */}
      <div class={game ? "covered" : undefined} inert={game !== null}><Lobby /></div>
      {game && (
        <Play key={game.joined.ticket} world={game.world} joined={game.joined} onManage={() => manage(game.world)} />
      )}
      <Panels />
      {now && !game && <JoinDialog now={now} />}
    </>
  );
}

/** useReturnFocus gives the focus back, when a join is over, to what had it last in the list. */
function useReturnFocus(away: boolean): void {
  const last = useRef<HTMLElement | null>(null);
  useEffect(() => {
    const note = ({ target }: FocusEvent): void => {
      if (target instanceof HTMLElement && target.closest(".lobby") && !target.closest("dialog")) last.current = target;
    };
    addEventListener("focusin", note);
    return () => removeEventListener("focusin", note);
  }, []);
  useEffect(() => {
    if (!away && !panel.get()) last.current?.focus({ preventScroll: true });
  }, [away]);
}

void followLink();
addEventListener("hashchange", () => void followLink());
render(<><App /><Questions /></>, document.getElementById("app") ?? document.body);
