import type { JSX } from "preact";
import { Copy } from "../ui";

/** Share shows a value with a button that copies it. */
export function Share({ label, text }: { label: string; text: string }): JSX.Element {
  return (
    <div class="share" role="group" aria-label={label}>
      <span class="muted">{label}</span>
      <code title={text}>{text}</code>
      <Copy text={text} />
    </div>
  );
}
