import { useState } from "preact/hooks";
import { api, get, ok, type Collection, type Proxy } from "../../lib/api";
import { count, reasonText } from "../../lib/format";
import { usePages } from "../../lib/load";
import { Confirm, State } from "../../ui";
import { Refusal, useAction } from "../parts";
import { Entries } from "./Entries";

const when = (run: Collection): string =>
  new Date(run.archived_at ?? run.started_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** History lists a world's runs, and puts it back to the end of one. */
export function History({ world }: { world: Proxy }) {
  const path = { proxy: world.id };
  const runs = usePages(
    (cursor, signal) => get("/v1/proxies/{proxy}/collections", { path, query: { cursor } }, signal),
    [world.id, world.state],
  );
  const [chosen, setChosen] = useState<Collection | null>(null);
  const [undo, setUndo] = useState("");
  const undoing = useAction({ conflict: "It is too late to undo: the world is awake, or that save is gone." });
  const asleep = world.state === "sleeping";
  const restore = async (collection_id: string): Promise<string> => {
    const restored = await ok(api.POST("/v1/proxies/{proxy}/restore", { params: { path }, body: { collection_id } }));
    runs.reload();
    return restored.undo_collection_id;
  };
  return (
    <>
      {undo && (
        <div class="notice" role="status">
          <span class="grow">The world has been put back.</span>
          <button class="small" onClick={() => undoing.run(() => restore(undo).then(() => setUndo("")))}>Undo</button>
        </div>
      )}
      <Refusal text={undoing.error} />
      {!asleep && <p class="muted">Only a sleeping world can be restored. Stop it first.</p>}
      <Entries label="Runs" pages={runs} none="Nobody has played here yet.">
        {(run) => (
          <li key={run.id}>
            <div class="grow">
              {when(run)}
              <small>{count(run.peak_players, "player")} at most{run.reason && ` · ${reasonText(run.reason)}`}</small>
              {!run.saved && <small class="unsaved">Not saved: {run.unsaved_reason}</small>}
            </div>
            {run.restorable ? (
              <button class="small" disabled={!asleep} onClick={() => setChosen(run)}>Restore</button>
            ) : (
              <State value={run.state} />
            )}
          </li>
        )}
      </Entries>
      {chosen && (
        <Confirm title="Restore this world?" action="Restore" danger
          onConfirm={() => restore(chosen.id).then(setUndo)} onClose={() => setChosen(null)}>
          <p>
            The world and every player's save go back to {when(chosen)}.
            Nobody is playing now, and you can undo it.
          </p>
          {!chosen.saved && <p>That run's last save was lost, so you get the one before it.</p>}
        </Confirm>
      )}
    </>
  );
}
