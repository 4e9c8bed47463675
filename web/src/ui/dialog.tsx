import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon";
import { Failure } from "./parts";

interface DialogProps {
  title: string;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A modal dialog, shown while it is mounted. Its first field, or what has autofocus, gets the focus. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close(); // gives the focus back
  }, []);
  const cancel = (event: Event): void => {
    if (event.target !== ref.current) return;
    event.preventDefault();
    onClose();
  };
  return (
    <dialog ref={ref} class="ui-dialog" aria-labelledby={id} onCancel={cancel}>
      <h2 id={id}>{title}</h2>
      <div class="stack">{children}</div>
      <button type="button" class="quiet ui-square ui-close" aria-label="Close" onClick={onClose}>
        <Icon name="close" />
      </button>
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  action: string;
  danger?: boolean;
  onConfirm: () => Promise<unknown>;
}

/** Asks before an action. It closes when that succeeds, and shows the error when it fails. */
export function Confirm({ title, action, danger, onConfirm, onClose, children }: ConfirmProps) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setError(undefined);
    try {
      await onConfirm();
      onClose();
    } catch (cause) {
      setError(cause);
    }
    setBusy(false);
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        {typeof children === "string" || Array.isArray(children) ? <div class="ui-flow">{children}</div> : children}
        <Failure error={error} />
        <div class="buttons">
          <button type="button" onClick={onClose}>Cancel</button>
          <button class={danger ? "danger ui-solid" : "primary"} aria-disabled={busy} aria-busy={busy}>
            {busy && <span class="ui-spinner" />}
            {action}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
