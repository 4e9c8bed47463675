import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { asProblem } from "../lib/api";
import { capital, plainly } from "../lib/format";
import { useDelayed } from "../lib/hooks";
import { Icon } from "./icon";
import { toast } from "./toast";

const tones = Object.entries({
  good: ["running", "ready", "open", "active"],
  warn: ["requested", "starting", "queued", "draining", "stopping", "closed", "overloaded", "cordoned", "pulling",
    "retiring", "maintenance"],
  bad: ["failed", "silent", "revoked"],
});

/** A badge for the state of a proxy, collection, instance, container or host. */
export function State({ value }: { value: string }) {
  const tone = tones.find(([, states]) => states.includes(value))?.[0] ?? "";
  return <span class={`badge ui-state ${tone}`}>{value.replaceAll("_", " ")}</span>;
}

/** A bar that shows how full something is. */
export function Fill({ value, max, label = "Fill" }: { value: number; max: number; label?: string }) {
  const share = max > 0 ? Math.min(value / max, 1) : 0;
  return (
    <span class="ui-fill" role="meter" aria-label={label} aria-valuenow={value} aria-valuemin={0} aria-valuemax={max}>
      <span class={share >= 0.9 ? "ui-nearly-full" : ""} style={{ width: `${share && Math.max(share * 100, 3)}%` }} />
    </span>
  );
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  error?: string | null | false;
  children: ComponentChildren;
}

/** Labels the control that it wraps. */
export function Field({ label, hint, error, children }: FieldProps) {
  return (
    <div class={error ? "ui-field ui-invalid" : "ui-field"}>
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small class="muted">{hint}</small>}
      {error && <small role="alert">{capital(error)}</small>}
    </div>
  );
}

/** A player by their name. Two may share one, so the id is a hover away. */
export function Name({ id, name }: { id: string; name?: string }) {
  return <bdi title={name ? id : undefined}>{name || id}</bdi>;
}

export function Loading({ children = "Loading…" }: { children?: ComponentChildren }) {
  return (
    <div class="ui-loading" role="status">
      <span class="ui-spinner" />
      {children}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="ui-empty">
      <h3>{title}</h3>
      {children && <div class="muted ui-flow">{children}</div>}
    </div>
  );
}

/** Shows whatever was thrown, or nothing if there is no error. */
export function Failure({ error, retry }: { error: unknown; retry?: () => void }) {
  if (!error) return null;
  return (
    <div class="ui-failure" role="alert">
      <Icon name="alert" />
      <span class="grow">{capital(plainly(asProblem(error).detail))}</span>
      {retry && <button type="button" class="small" onClick={() => retry()}>Try again</button>}
    </div>
  );
}

/** A page served over plain HTTP has no navigator.clipboard. */
async function copy(text: string, beside: HTMLElement): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  const area = Object.assign(document.createElement("textarea"), { value: text, className: "sr-only" });
  beside.after(area);
  area.select();
  const done = document.execCommand("copy");
  area.remove();
  beside.focus();
  if (!done) throw new Error("the browser refused to copy");
}

/** A button that copies text. */
export function Copy({ text, label = "Copy" }: { text: string; label?: string }) {
  const [copied, setCopied] = useState(false);
  useDelayed(copied, 2000, () => setCopied(false));
  const click = (button: HTMLElement): Promise<void> =>
    copy(text, button).then(
      () => setCopied(true),
      () => toast("The browser refused to copy. Select the text and copy it by hand."),
    );
  return (
    <button type="button" class="small" onClick={(event) => click(event.currentTarget)}>
      <Icon name={copied ? "check" : "copy"} />
      {label}
      <span class="sr-only" aria-live="polite">{copied && "Copied"}</span>
    </button>
  );
}
