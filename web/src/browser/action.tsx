import type { ComponentChildren, JSX, TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { explain } from "./words";

/** Action runs one request at a time, and holds its refusal in plain words. */
export interface Action {
  busy: boolean;
  error: string;
  run(work: () => Promise<unknown>): void;
}

/** useAction makes an Action. `here` is as for explain. */
export function useAction(here?: Record<string, string>): Action {
  const [state, setState] = useState({ busy: false, error: "" });
  return {
    ...state,
    run(work) {
      if (state.busy) return;
      setState({ busy: true, error: "" });
      work().then(
        () => setState({ busy: false, error: "" }),
        (error: unknown) => setState({ busy: false, error: explain(error, here) }),
      );
    },
  };
}

/** Refusal shows why something failed, if it did. */
export function Refusal({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="refusal" role="alert">
      {text}
    </p>
  ) : null;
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
export function Form({ submit, refusals, action, inline, children }: FormProps): JSX.Element {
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
        <button type="submit" class={inline ? undefined : "primary"} aria-busy={busy}>
          {action}
        </button>
      </div>
    </form>
  );
}
