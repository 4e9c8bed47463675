import { useState } from "preact/hooks";
import type { Collection, Proxy } from "../lib/api";
import { count, endingText, span } from "../lib/format";
import { useList } from "../lib/load";
import { Empty, State } from "../ui";
import { Act } from "./Actions";
import { Ended } from "./Instances";
import { useChanges, useCollection } from "./live";
import { restore } from "./operations";
import { dateText, Loaded, Paged } from "./parts";

const seconds = (c: Collection) =>
  Math.max(0, ((c.archived_at ? Date.parse(c.archived_at) : Date.now()) - Date.parse(c.started_at)) / 1000);

/** History is a timeline of a world's collections, newest first. */
export function History({ proxy }: { proxy: Proxy }) {
  const runs = useList("/v1/proxies/{proxy}/collections", { path: { proxy: proxy.id } });
  const empty = <Empty title="This world has never run">Its first join starts its first collection.</Empty>;
  useChanges((event) => (event.collection?.proxy_id ?? event.proxy?.id) === proxy.id, runs.reload);
  const longest = Math.max(1, ...runs.items.map(seconds));
  return (
    <Paged from={runs} empty={empty}>
      {(items) => (
        <ol class="timeline" aria-label="Collections">
          {items.map((run) => <Run key={run.id} proxy={proxy} run={run} longest={longest} />)}
        </ol>
      )}
    </Paged>
  );
}

function Run({ proxy, run, longest }: { proxy: Proxy; run: Collection; longest: number }) {
  const [open, setOpen] = useState(false);
  const failed = !run.stopped_by && run.reason.startsWith("start_failed");
  return (
    <li class={failed || !run.saved ? "failed" : run.archived_at ? "" : "live"}>
      <div class="card stack">
        <div class="line">
          <strong>{dateText(run.started_at)}</strong>
          <State value={run.state} />
          <span class="muted">{span(Math.round(seconds(run)))} · peak of {count(run.peak_players, "player")}</span>
          {run.restorable && proxy.state !== "ended" && (
            <div class="buttons">
              <Act class="small" operation={restore(proxy, run)}>Restore to its end</Act>
            </div>
          )}
        </div>
        <div class="duration" style={{ width: `${(100 * seconds(run)) / longest}%` }} />
        {run.reason && (
          <p class={failed ? "bad" : ""}>
            {run.archived_at ? "Ended" : "Stopping"}: {endingText(run)}
          </p>
        )}
        {!run.saved && <p class="bad">Not saved: {run.unsaved_reason}</p>}
        <details onToggle={(e) => setOpen(e.currentTarget.open)}>
          <summary class="muted">Instances of <span class="mono">{run.id}</span></summary>
          {open && <RunInstances id={run.id} />}
        </details>
      </div>
    </li>
  );
}

function RunInstances({ id }: { id: string }) {
  const show = ({ instances }: Collection) =>
    instances?.length ? <Ended instances={instances} first={20} /> : <p class="muted">It had none.</p>;
  return <Loaded from={useCollection(id)}>{show}</Loaded>;
}
