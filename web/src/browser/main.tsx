import "../ui/theme.css";
import "./browser.css";
import { render, type JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useEvents } from "../lib/events";
import { Questions } from "./Account";
import { attempt, farewell, find, hearJoin, knock, leave } from "./join/attempt";
import { JoinDialog } from "./join/JoinDialog";
import { Play } from "./join/Play";
import { takeFragment } from "./links";
import { Lobby, panel } from "./Lobby";
import { party, readParty } from "./party";
import { identify, me, signInByLink } from "./session";
import { explain } from "./words";

// An outage is shown by the page's banner, and the resync that follows it tries again.
const catchUp = (): Promise<void> => identify().catch(() => undefined);

/** arrive signs in, and acts on the link by which the player came. */
async function arrive(): Promise<void> {
  const fragment = takeFragment();
  const [token, world, invite] = ["token", "join", "party"].map((key) => fragment.get(key));
  await catchUp();
  try {
    if (token) await signInByLink(token, leave);
    if (invite) panel.set({ name: "party", invite });
    if (world) knock(await find(world));
  } catch (error) {
    farewell.set(explain(error, { not_found: "That invite leads to no world. Ask for a new link." }));
  }
}

function App(): JSX.Element {
  const now = attempt.use();
  useEffect(() => void readParty(), [me.use()]);
  useEvents((event) => {
    if (event.type === "party") party.set(event.party ?? null);
    if (event.type === "resync") void catchUp().then(readParty);
    if (event.type === "error" && event.code === "unauthenticated") void catchUp();
    hearJoin(event);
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

void arrive();
addEventListener("hashchange", () => void arrive());
const root = document.getElementById("app");
if (root) {
  render(
    <>
      <App />
      <Questions />
    </>,
    root,
  );
}
