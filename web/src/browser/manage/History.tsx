import { useState } from "preact/hooks";
import { api, get, ok, type Collection } from "../../lib/api";
import { bytes, capital, count, endingText, span } from "../../lib/format";
import { useLoad, usePages } from "../../lib/load";
import { Confirm, Field, State, toast } from "../../ui";
import { Form, newKey, Refusal, useAction } from "../parts";
import { Entries } from "./Entries";
import type { TabProps } from "./tab";

const when = (run: Collection): string =>
  new Date(run.archived_at ?? run.started_at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function about(run: Collection): string {
  if (run.name) return when(run);
  const seconds = (Date.parse(run.archived_at ?? new Date().toISOString()) - Date.parse(run.started_at)) / 1000;
  const facts = [span(seconds), `${count(run.peak_players, "player")} at most`, capital(endingText(run))];
  return facts.filter(Boolean).join(" · ");
}

interface NamingProps {
  title: string;
  action: string;
  first: string;
  children: string;
  submit(name: string, key: string): Promise<unknown>;
  onClose(): void;
}

function Naming({ title, action, first, children, submit, onClose }: NamingProps) {
  const [name, setName] = useState(first);
  const [key] = useState(newKey);
  return (
    <Confirm title={title} action={action} onConfirm={() => submit(name.trim(), key)} onClose={onClose}>
      <p>{children}</p>
      <Field label="Name">
        <input value={name} required maxLength={100} onInput={(event) => setName(event.currentTarget.value)} />
      </Field>
    </Confirm>
  );
}

/** History lists a world's runs and kept snapshots, and restores, keeps or copies one. */
export function History({ world, onOpen }: TabProps) {
  const path = { proxy: world.id };
  const params = { path };
  const deps = [world.id, world.state];
  const list = (route: "collections" | "snapshots") => (cursor: string | undefined, signal: AbortSignal) =>
    get(`/v1/proxies/{proxy}/${route}`, { path, query: { cursor } }, signal);
  const [runs, snapshots] = [usePages(list("collections"), deps), usePages(list("snapshots"), deps)];
  const storage = useLoad((signal) => get("/v1/proxies/{proxy}/storage", params, signal), deps);
  const [chosen, setChosen] = useState<{ run: Collection; verb: string } | null>(null);
  const undoing = useAction({ conflict: "It is too late to undo: the world is awake, or that save is gone." });
  const asleep = world.state === "sleeping";
  const { size = 0, stored = 0, stands_at, undo_collection_id } = storage.data ?? {};
  const reload = (): void => [runs, snapshots, storage].forEach((part) => part.reload());
  const restore = (collection_id: string) =>
    ok(api.POST("/v1/proxies/{proxy}/restore", { params, body: { collection_id } })).then(reload);
  const keep = (name: string, collection_id?: string) =>
    ok(api.POST("/v1/proxies/{proxy}/snapshots", { params, body: { name, collection_id } })).then(reload);
  const discard = (id: string) =>
    ok(api.DELETE("/v1/proxies/{proxy}/snapshots/{id}", { params: { path: { ...path, id } } })).then(reload);
  const copy = async (collection_id: string, name: string, key: string): Promise<void> => {
    const request = { params: { path, header: { "Idempotency-Key": key } }, body: { name, collection_id } };
    onOpen(await ok(api.POST("/v1/proxies/{proxy}/copy", request)));
    toast("This is the copy. It is private.");
  };
  const row = (run: Collection) => (
    <li key={run.id}>
      <div class="grow">
        <bdi>{run.name ?? when(run)}</bdi>{" "}
        {asleep && run.id === stands_at && <span class="badge good">as it is now</span>}
        <small>{about(run)}</small>
        {!run.saved && <small class="unsaved">Not saved: {run.unsaved_reason}</small>}
      </div>
      {!run.restorable && <State value={run.state} />}
      {run.restorable && ["Restore", "Copy", run.name ? "Delete" : "Keep"].map((verb) => (
        <button key={verb} class="small" disabled={verb === "Restore" && !asleep}
          onClick={() => setChosen({ run, verb })}>
          {verb}
        </button>
      ))}
    </li>
  );
  const close = (): void => setChosen(null);
  return (
    <>
      {undo_collection_id && asleep && (
        <div class="notice" role="status">
          <span class="grow">
            {stands_at ? "The world has been put back." : "The world's folder has been replaced."}
          </span>
          <button class="small" onClick={() => undoing.run(() => restore(undo_collection_id))}>Undo</button>
        </div>
      )}
      <Refusal text={undoing.error} />
      <p class="muted">
        {storage.data && `It holds ${bytes(size)}, and takes ${bytes(stored)} with its history. `}
        {!asleep && "Only a sleeping world can be restored. Stop it first."}
      </p>
      <Form inline action="Keep it" submit={(field, form) => keep(field("name").trim()).then(() => form.reset())}>
        <Field label="A snapshot of the world now, called">
          <input name="name" required maxLength={100} autocomplete="off" />
        </Field>
      </Form>
      <Entries label="Snapshots" pages={snapshots} none="Old runs are dropped in time. A snapshot stays.">
        {row}
      </Entries>
      <Entries label="Runs" pages={runs} none="Nobody has played here yet.">{row}</Entries>
      {chosen?.verb === "Restore" && (
        <Confirm title="Restore this world?" action="Restore" danger
          onConfirm={() => restore(chosen.run.id)} onClose={close}>
          <p>
            The world and every player's save go back to {when(chosen.run)}.
            Nobody is playing now, and you can undo it.
          </p>
          {!chosen.run.saved && <p>That run's last save was lost, so you get the one before it.</p>}
        </Confirm>
      )}
      {chosen?.verb === "Delete" && (
        <Confirm title={`Delete ${chosen.run.name}?`} action="Delete" danger
          onConfirm={() => discard(chosen.run.id)} onClose={close}>
          The world stays as it is, and can no longer be put back to this snapshot.
        </Confirm>
      )}
      {chosen?.verb === "Keep" && (
        <Naming title="Keep this run?" action="Keep" first=""
          submit={(name) => keep(name, chosen.run.id)} onClose={close}>
          It becomes a snapshot, which stays until you delete it.
        </Naming>
      )}
      {chosen?.verb === "Copy" && (
        <Naming title="Copy this world?" action="Copy" first={`Copy of ${world.name}`.slice(0, 100)}
          submit={(name, key) => copy(chosen.run.id, name, key)} onClose={close}>
          You get a new, private world that is as this one was then.
        </Naming>
      )}
    </>
  );
}
