import type { Proxy } from "../lib/api";
import { State } from "../ui";
import { Act } from "./Actions";
import { AuditList } from "./Audit";
import { Traffic } from "./Gateways";
import { History } from "./History";
import { useProxy } from "./live";
import { end, setClosed } from "./operations";
import { Heading, Loaded, PlayerLink, Tabs, type ViewProps } from "./parts";
import { Tree } from "./Tree";
import { Visitors } from "./Visitors";
import { Traits } from "./Worlds";
import { beginMaintenance, erase } from "./installationOperations";

const tabsOf = (proxy: Proxy) => [
  { tab: "", label: "Live tree", panel: <Tree proxy={proxy} /> },
  { tab: "players", label: "Who is on", panel: <Visitors proxy={proxy} /> },
  { tab: "traffic", label: "Traffic", panel: <Traffic proxy={proxy} /> },
  { tab: "history", label: "History", panel: <History proxy={proxy} /> },
  { tab: "changes", label: "Audit", panel: <AuditList world={proxy.id} /> },
];

/** World is one proxy's page. */
export function World({ id }: ViewProps) {
  const world = useProxy(id);
  return (
    <Loaded from={world}>
      {(proxy) => (
        <>
          <div>
            <Heading title={proxy.name}>
              <State value={proxy.state} />
              <Traits proxy={proxy} />
              {proxy.state !== "ended" && (
                <div class="buttons">
                  <Act operation={setClosed(proxy, !proxy.closed)}>
                    {proxy.closed ? "Open to joins" : "Close to joins"}
                  </Act>
                  <Act operation={beginMaintenance({ proxy: proxy.id }, proxy.name)}>Maintenance</Act>
                  <Act operation={end(proxy)}>End world</Act>
                </div>
              )}
              {proxy.state === "ended" && <div class="buttons"><Act operation={erase(proxy)}>Erase</Act></div>}
            </Heading>
            {proxy.maintenance && <p class="warn">In maintenance: {proxy.maintenance}</p>}
            <p class="facts muted">
              <span>Code <span class="mono">{proxy.code}</span></span>
              {proxy.address && <span>Address <span class="mono">{proxy.address}</span></span>}
              <span>Profile {proxy.profile}</span>
              <span>{proxy.region ? `Region ${proxy.region}` : "Any region"}</span>
              {proxy.owner && <span>Owner <PlayerLink id={proxy.owner} name={proxy.owner_name} /></span>}
              <span class="mono">{proxy.id}</span>
            </p>
          </div>
          <Tabs label="This world" tabs={tabsOf(proxy)} />
        </>
      )}
    </Loaded>
  );
}
