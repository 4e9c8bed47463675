import { createContext, type ComponentChildren } from "preact";
import { useContext, useState } from "preact/hooks";
import { count } from "../lib/format";
import { useLoad } from "../lib/load";
import { Dialog, Failure, Field } from "../ui";
import type { Follow, Operation } from "./operations";
import { Loaded } from "./parts";

const Offer = createContext<(operation: Operation) => void>(() => undefined);

/** Actions holds an operation's dialog above the views, since an operation often removes the button that began it. */
export function Actions({ children }: { children: ComponentChildren }) {
  const [shown, show] = useState<{ operation: Operation; follow?: Follow }>();
  const close = () => show(undefined);
  const offer = (operation: Operation) => show({ operation });
  const started = (follow: Follow) => show((now) => (now && now === shown ? { ...now, follow } : now));
  const { operation, follow } = shown ?? {};
  return (
    <Offer.Provider value={offer}>
      {children}
      {operation && (
        <Dialog title={follow ? operation.title.replace(/\?$/, "") : operation.title} onClose={close}>
          {follow && <Watch follow={follow} onClose={close} />}
          {!follow && <Ask operation={operation} onStart={started} onClose={close} />}
        </Dialog>
      )}
    </Offer.Provider>
  );
}

/** Act is a button that offers an operation. */
export function Act(props: { operation: Operation; class?: string; label?: string; children: ComponentChildren }) {
  const offer = useContext(Offer);
  return (
    <button type="button" class={props.class} aria-label={props.label} onClick={() => offer(props.operation)}>
      {props.children}
    </button>
  );
}

function Ask(props: { operation: Operation; onStart(follow: Follow): void; onClose(): void }) {
  const { operation, onStart, onClose } = props;
  const impact = useLoad(operation.assess, [operation], { every: 2000 });
  const [reason, setReason] = useState("");
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<unknown>();
  const ready = impact.data && !impact.data.blocked && !impact.error && !busy;
  const submit = (event: Event) => {
    event.preventDefault();
    if (!ready) return;
    setBusy(true);
    operation.start(reason.trim() || undefined).then(onStart, (error: unknown) => {
      setRefusal(error);
      setBusy(false);
    });
  };
  return (
    <form class="stack" onSubmit={submit}>
      <Loaded from={impact}>
        {({ players, text, blocked }) => (
          <>
            {!blocked && (
              <p class={players ? "impact caution" : "impact"}>
                This affects {count(players, "player")} now in the game.
              </p>
            )}
            <p>{text}</p>
          </>
        )}
      </Loaded>
      {operation.takesReason && (
        <Field label="Reason" hint="Optional. It goes into the history and the audit log.">
          <input maxLength={200} value={reason} onInput={(e) => setReason(e.currentTarget.value)} />
        </Field>
      )}
      {operation.takesMessage && (
        <Field label="Message">
          <input required maxLength={1000} value={reason} onInput={(e) => setReason(e.currentTarget.value)} />
        </Field>
      )}
      <Failure error={refusal} />
      <div class="buttons">
        <button type="button" onClick={onClose}>Cancel</button>
        <button class={operation.danger ? "danger ui-solid" : "primary"} disabled={!ready}>{operation.verb}</button>
      </div>
    </form>
  );
}

function Watch({ follow, onClose }: { follow: Follow; onClose: () => void }) {
  const [done, setDone] = useState(false);
  const read: Follow = async (signal) => {
    const now = await follow(signal);
    setDone(now.done);
    return now;
  };
  const progress = useLoad(read, [follow], { every: done ? undefined : 700 });
  const share = done ? 1 : progress.data?.share;
  return (
    <>
      {share ? <progress aria-label="Progress" value={share} /> : <progress key="unknown" aria-label="Progress" />}
      <div role="status">
        <Loaded from={progress}>{({ text }) => <p>{text}</p>}</Loaded>
      </div>
      <div class="buttons">
        {progress.data?.undo && <Act operation={progress.data.undo}>Undo</Act>}
        <button class={done ? "primary" : ""} ref={focusOnce} onClick={onClose}>
          {done ? "Done" : "Continue in the background"}
        </button>
      </div>
    </>
  );
}

function focusOnce(button: HTMLButtonElement | null) {
  button?.focus();
}
