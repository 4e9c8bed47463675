import type { ComponentChildren, TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { Copy } from "../ui";
import { explain } from "./words";

/** Runs one request at a time, and holds its refusal in plain words. `wordings` is as for explain. */
export function useAction(wordings?: Record<string, string>) {
  const [state, setState] = useState({ busy: false, error: "" });
  return {
    ...state,
    run(work: () => Promise<unknown>) {
      if (state.busy) return;
      setState({ busy: true, error: "" });
      work().then(
        () => setState({ busy: false, error: "" }),
        (error: unknown) => setState({ busy: false, error: explain(error, wordings) }),
      );
    },
  };
}

export function Refusal({ text }: { text?: string }) {
  return text ? <p class="refusal" role="alert">{text}</p> : null;
}

/** Fields reads a submitted form's field by name. One that is absent or unticked reads as "". */
export type Fields = (name: string) => string;

interface FormProps {
  submit(field: Fields, form: HTMLFormElement): Promise<unknown>;
  refusals?: Record<string, string>;
  /** The submit button's text. */
  action: string;
  /** Puts the button beside the fields. */
  inline?: boolean;
  children: ComponentChildren;
}

/** Form is a form with its submit button, progress and refusal. */
export function Form({ submit, refusals, action, inline, children }: FormProps) {
  const { busy, error, run } = useAction(refusals);
  const onSubmit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = event.currentTarget;
    const data = new FormData(form);
    run(() => submit((name) => String(data.get(name) ?? ""), form));
  };
  return (
    <form class={inline ? "form-inline" : "stack"} onSubmit={onSubmit}>
      {children}
      <Refusal text={error} />
      <div class="buttons">
        <button type="submit" class={inline ? undefined : "primary"} aria-busy={busy}>{action}</button>
      </div>
    </form>
  );
}

/** A field for a world's or a party's code, or a link that has one. */
export const codeInput = { name: "code", class: "mono", required: true, pattern: ".*\\w.*", autocomplete: "off" };

/** Share shows a value with a button that copies it. */
export function Share({ label, text }: { label: string; text: string }) {
  return (
    <div class="share" role="group" aria-label={label}>
      <span class="muted">{label}</span>
      <code title={text}>{text}</code>
      <Copy text={text} />
    </div>
  );
}

/** newKey makes an Idempotency-Key. A page served over plain HTTP has no crypto.randomUUID. */
export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");
