import "../ui/theme.css";
import "./browser.css";
import { render } from "preact";
import { useEffect } from "preact/hooks";
import { client } from "../lib/api";
import { useEvents } from "../lib/events";
import { Questions } from "./Account";
import { attempt, exitNotice, leave, onJoinEvent, showForm } from "./join/attempt";
import { JoinDialog } from "./join/JoinDialog";
import { Play } from "./join/Play";
import { takeFragment } from "./links";
import { Lobby, panel } from "./Lobby";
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
  if (now?.step === "seated" && now.joined.connection?.client === "demo") {
    return <Play key={now.joined.ticket} world={now.world} joined={now.joined} />;
  }
  return (
    <>
      <Lobby />
      {now && <JoinDialog now={now} />}
    </>
  );
}

void followLink();
addEventListener("hashchange", () => void followLink());
render(<><App /><Questions /></>, document.getElementById("app") ?? document.body);
