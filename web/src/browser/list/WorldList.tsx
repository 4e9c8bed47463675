import { useEffect, useState } from "preact/hooks";
import type { Proxy } from "../../lib/api";
import { useEvents, useNarrowed } from "../../lib/events";
import { count } from "../../lib/format";
import { Empty, Failure, Loading } from "../../ui";
import { me, owns } from "../session";
import { Feed } from "./feed";
import { clearFilters, filters, narrowed, refine, type Filters } from "./filters";
import { Toolbar } from "./Toolbar";
import { Windowed } from "./Windowed";
import { WorldRow } from "./WorldRow";

function Nothing({ f }: { f: Filters }) {
  if (narrowed(f)) {
    return (
      <Empty title="No world matches">
        <button onClick={clearFilters}>Clear the filters</button>
      </Empty>
    );
  }
  if (f.visited) return <Empty title="You have not been anywhere yet">Worlds that you join are listed here.</Empty>;
  return (
    <Empty title={f.mine ? "You have no worlds yet" : "No worlds yet"}>
      {f.mine ? "Create one, and invite your friends with its link." : "They show up here as soon as they are made."}
    </Empty>
  );
}

/** WorldList is the live list of worlds, with its tabs and filters. */
export function WorldList({ onManage }: { onManage(world: Proxy): void }) {
  const f = filters.use();
  const player = me.use()?.player;
  const [feed] = useState(() => new Feed());
  const { list, loading, error } = feed.state.use();
  // "All worlds" does not depend on who asks, so becoming a guest moves no rows.
  const owner = (f.mine ?? f.visited) && player;
  useEffect(() => {
    feed.show(f, owner);
    scrollTo(0, 0);
    return () => feed.stop();
  }, [JSON.stringify(f), owner]);
  useEvents((event) => feed.onEvent(event));
  const missesWorlds = useNarrowed();
  const worlds = list?.worlds ?? [];
  const partial = Boolean(list?.cursor);
  const total = partial ? `${worlds.length.toLocaleString()}+ worlds` : count(worlds.length, "world");
  return (
    <>
      <Toolbar worlds={worlds} />
      <div class="world-tabs">
        <button aria-pressed={!f.mine && !f.visited} onClick={() => refine({ mine: "", visited: "" })}>
          All worlds
        </button>
        <button aria-pressed={Boolean(f.mine)} onClick={() => refine({ mine: "true", visited: "" })}>My worlds</button>
        <button aria-pressed={Boolean(f.visited)} onClick={() => refine({ mine: "", visited: "true" })}>Visited</button>
        <span class="grow" />
        {list?.stale || missesWorlds ? (
          <button class="world-refresh" title="The list may have changed" onClick={() => feed.refresh()}>
            Update list
          </button>
        ) : (
          <span class="muted">{list && total}</span>
        )}
      </div>
      <Windowed items={worlds} label="Worlds" busy={loading} partial={partial} onNearEnd={() => feed.more()}>
        {(world) => (
          <WorldRow world={world} mine={owns(world)} visited={Boolean(f.visited)} onManage={() => onManage(world)} />
        )}
      </Windowed>
      {error && <Failure error={error} retry={() => feed.refresh()} />}
      {loading && (worlds.length === 0 || partial) && <Loading />}
      {!loading && !error && worlds.length === 0 && <Nothing f={f} />}
    </>
  );
}
