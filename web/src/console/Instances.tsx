import { api, ok, type Instance } from "../lib/api";
import { useLoad } from "../lib/load";
import { Dialog, State } from "../ui";
import { Capped, Loaded, When, WorldLink } from "./parts";
import { store } from "../lib/store";
import { Tail, Terminal } from "../ui/terminal";

/** Ended lists instances with how each ended, and its log. */
export function Ended({ instances, first, worlds }: { instances: Instance[]; first: number; worlds?: boolean }) {
  return (
    <ul class="ended">
      <Capped items={instances} first={first}>
        {(instance) => (
          <li key={instance.id} class="line">
            <State value={instance.state} />
            {worlds && <WorldLink id={instance.proxy_id} />}
            <strong>{instance.channel}</strong>
            <span class="reason">
              {instance.reason}
              {!instance.saved && <div class="bad">Not saved: {instance.unsaved_reason}</div>}
            </span>
            <span class="muted">
              <When time={instance.ended_at ?? instance.created_at} />
            </span>
            <LogButton instance={instance} />
          </li>
        )}
      </Capped>
    </ul>
  );
}

/** opened is the dialog's subject. It is kept above the views, since the row that opened it may go at any time. */
const opened = store<{ title: string; container: string; instance?: Instance; live?: boolean } | null>(null);

export const openLog = (title: string, container: string): void => opened.set({ title, container });

/** LogButton opens the output of an instance's container, or with `live` its console. */
export function LogButton({ instance, live }: { instance: Instance; live?: boolean }) {
  const name = live ? "Console" : "Log";
  const title = `${name} of ${instance.channel}`;
  return (
    <button class="quiet small" aria-label={title} disabled={!instance.container_id}
      onClick={() => opened.set({ title, container: instance.container_id, instance, live })}>
      {name}
    </button>
  );
}

export function InstanceDialog() {
  const now = opened.use();
  if (!now) return null;
  return (
    <Dialog title={now.title} onClose={() => opened.set(null)}>
      {now.live && now.instance ? <Terminal instance={now.instance.id} typing /> : <Log {...now} />}
    </Dialog>
  );
}

function Log({ container: id, instance }: { container: string; instance?: Instance }) {
  const read = async (signal: AbortSignal) =>
    (await ok(api.GET("/v1/containers/{id}/log", { params: { path: { id } }, parseAs: "text", signal }))) ?? "";
  const log = useLoad(read, [id]);
  return (
    <div class="stack log-view">
      <p class="facts muted">
        {instance && <span>Instance <span class="mono">{instance.id}</span></span>}
        <span>Container <span class="mono">{id}</span></span>
        {instance?.connection && <span class="mono">{instance.connection.url || instance.connection.host}</span>}
      </p>
      {instance?.reason && <p class={instance.state === "failed" ? "bad" : ""}>{instance.reason}</p>}
      <Loaded from={log}>{(text) => <Tail label="Log" text={text || "The game has written nothing."} />}</Loaded>
      <div class="buttons">
        <button onClick={log.reload}>Read again</button>
      </div>
    </div>
  );
}
