import { render } from "preact";
import { useEffect } from "preact/hooks";
import "../ui/theme.css";
import "./console.css";
import { Empty, Failure, Loading, Shell } from "../ui";
import { Actions } from "./Actions";
import { Audit } from "./Audit";
import { Builds } from "./Builds";
import { Gateways } from "./Gateways";
import { HostPage } from "./Host";
import { Hosts } from "./Hosts";
import { InstanceDialog } from "./Instances";
import { link, usePlace } from "./location";
import { Maintenance } from "./Maintenance";
import { Overview } from "./Overview";
import { Players } from "./Players";
import { useSession } from "./session";
import { SignIn } from "./SignIn";
import { World } from "./World";
import { Worlds } from "./Worlds";

/** The navigation: `#/PATH` shows a view, and `#/PATH/ID` its detail. */
const routes = [
  { path: "", label: "Overview", view: Overview },
  { path: "worlds", label: "Worlds", view: Worlds, detail: World },
  { path: "players", label: "Players", view: Players },
  { path: "builds", label: "Builds", view: Builds },
  { path: "hosts", label: "Hosts", view: Hosts, detail: HostPage },
  { path: "gateways", label: "Gateways", view: Gateways },
  { path: "maintenance", label: "Maintenance", view: Maintenance },
  { path: "audit", label: "Audit", view: Audit },
];

function Console() {
  const session = useSession();
  const { path, query } = usePlace();
  const [section = "", id = ""] = path;
  const route = routes.find((r) => r.path === section);
  const View = id ? route?.detail : route?.view;
  useEffect(() => scrollTo(0, 0), [section, id]);

  if (!session.token) {
    return (
      <Shell title="Console">
        <SignIn session={session} />
      </Shell>
    );
  }
  const signOut = (
    <button class="quiet small" title={session.admin && `Signed in as ${session.admin}`} onClick={session.signOut}>
      Sign out
    </button>
  );
  if (session.admin === undefined) {
    return (
      <Shell title="Console" actions={signOut}>{session.error ? <Failure error={session.error} /> : <Loading />}</Shell>
    );
  }
  const nav = routes.map((r) => (
    <a key={r.path} href={link([r.path])} aria-current={r === route ? "page" : undefined}>{r.label}</a>
  ));
  return (
    <Shell title="Console" nav={nav} actions={signOut}>
      <Actions>
        <div class="view" key={`${section}/${id}`}>
          {View ? (
            <View id={id} query={query} />
          ) : (
            <Empty title="No such page">
              <a href={link([])}>Go to the overview</a>
            </Empty>
          )}
        </div>
      </Actions>
      <InstanceDialog />
    </Shell>
  );
}

render(<Console />, document.getElementById("app") ?? document.body);
