import { Empty, State } from "../ui";
import { Act } from "./Actions";
import { AuditList } from "./Audit";
import { History } from "./History";
import { useProxy } from "./live";
import { link } from "./location";
import { end, setClosed } from "./operations";
import { Heading, Loaded, PlayerLink, type ViewProps } from "./parts";
import { Tree } from "./Tree";
import { Visitors } from "./Visitors";
import { Traits } from "./Worlds";

const tabs = [
  { tab: "", label: "Live tree", Panel: Tree },
  { tab: "players", label: "Who is on", Panel: Visitors },
  { tab: "history", label: "History", Panel: History },
  { tab: "changes", label: "Audit", Panel: ({ proxy }: { proxy: { id: string } }) => <AuditList world={proxy.id} /> },
];

/** World is one proxy's page. */
export function World({ id, query }: ViewProps) {
  const world = useProxy(id);
  const shown = tabs.find(({ tab }) => tab === (query.get("tab") ?? ""));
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
                  <Act operation={setClosed(proxy, !proxy.closed)}>{proxy.closed ? "Open to joins" : "Close to joins"}</Act>
                  <Act operation={end(proxy)}>End world</Act>
                </div>
              )}
            </Heading>
            <p class="facts muted">
              <span>
                Code <span class="mono">{proxy.code}</span>
              </span>
              <span>Profile {proxy.profile}</span>
              <span>{proxy.region ? `Region ${proxy.region}` : "Any region"}</span>
              {proxy.owner && (
                <span>
                  Owner <PlayerLink id={proxy.owner} />
                </span>
              )}
              <span class="mono">{proxy.id}</span>
            </p>
          </div>
          <nav class="panels" aria-label="This world">
            {tabs.map(({ tab, label }) => (
              <a key={tab} href={link(["worlds", id], { tab })} aria-current={tab === shown?.tab ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          {shown ? <shown.Panel proxy={proxy} /> : <Empty title="No such page">Choose one of the tabs.</Empty>}
        </>
      )}
    </Loaded>
  );
}
