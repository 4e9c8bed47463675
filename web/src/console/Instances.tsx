import { useState } from "preact/hooks";
import { api, ok, type Instance } from "../lib/api";
import { useLoad } from "../lib/load";
import { Dialog, State } from "../ui";
import { Capped, Loaded, When, WorldLink } from "./parts";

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

/** LogButton opens the output of an instance's container. */
export function LogButton({ instance }: { instance: Instance }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button class="quiet small" aria-label={`Log of ${instance.channel}`} disabled={!instance.container_id}
        onClick={() => setOpen(true)}>
        Log
      </button>
      {open && (
        <Dialog title={`Log of ${instance.channel}`} onClose={() => setOpen(false)}>
          <Log instance={instance} />
        </Dialog>
      )}
    </>
  );
}

function Log({ instance }: { instance: Instance }) {
  const id = instance.container_id;
  const read = async (signal: AbortSignal) =>
    (await ok(api.GET("/v1/containers/{id}/log", { params: { path: { id } }, parseAs: "text", signal }))) ?? "";
  const log = useLoad(read, [id]);
  return (
    <div class="stack log-view">
      <p class="facts muted">
        <span>Instance <span class="mono">{instance.id}</span></span>
        <span>Container <span class="mono">{id}</span></span>
        {instance.connection && <span class="mono">{instance.connection.url || instance.connection.host}</span>}
      </p>
      {instance.reason && <p class={instance.state === "failed" ? "bad" : ""}>{instance.reason}</p>}
      <Loaded from={log}>
        {(text) => (
          <pre key={text.length} class="log" tabIndex={0} ref={scrollToEnd}>
            {text || "The game has written nothing."}
          </pre>
        )}
      </Loaded>
      <div class="buttons">
        <button onClick={log.reload}>Read again</button>
      </div>
    </div>
  );
}

function scrollToEnd(log: HTMLElement | null) {
  requestAnimationFrame(() => log?.scrollTo(0, log.scrollHeight));
}
