import type { ComponentType } from "preact";
import { Audit } from "./Audit";
import { Builds } from "./Builds";
import { HostPage } from "./Host";
import { Hosts } from "./Hosts";
import { Overview } from "./Overview";
import type { ViewProps } from "./parts";
import { Players } from "./Players";
import { World } from "./World";
import { Worlds } from "./Worlds";

/** Route is an entry of the navigation: `#/PATH` shows its view, and `#/PATH/ID` its detail. */
export interface Route {
  path: string;
  label: string;
  view: ComponentType<ViewProps>;
  detail?: ComponentType<ViewProps>;
}

/** routes lists the console's views, in the order of the navigation. */
export const routes: Route[] = [
  { path: "", label: "Overview", view: Overview },
  { path: "worlds", label: "Worlds", view: Worlds, detail: World },
  { path: "players", label: "Players", view: Players },
  { path: "builds", label: "Builds", view: Builds },
  { path: "hosts", label: "Hosts", view: Hosts, detail: HostPage },
  { path: "audit", label: "Audit", view: Audit },
];
