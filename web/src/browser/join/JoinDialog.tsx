import { useLayoutEffect, useRef } from "preact/hooks";
import { client, type Proxy } from "../../lib/api";
import { count, sentence } from "../../lib/format";
import { Dialog, Field } from "../../ui";
import { NameField } from "../Account";
import { codeInput, Form, Refusal } from "../parts";
import { Emblem } from "../Emblem";
import { codeIn } from "../links";
import { facts } from "../list/WorldRow";
import { leading } from "../party";
import { rename } from "../session";
import { dismiss, enter, join, leave, type Step } from "./attempt";
import { Characters } from "./Characters";
import { Ticket } from "./Ticket";

type At<S extends Step["step"]> = Extract<Step, { step: S }> & { world: Proxy };

function JoinForm({ world, locked, busy, error }: At<"form">) {
  const input = useRef<HTMLInputElement>(null);
  // After the paint, this could select the first keys that were typed.
  useLayoutEffect(() => {
    if (busy) return;
    input.current?.focus();
    input.current?.select();
  }, [busy, locked]);
  return (
    <Form
      action={busy ? "Joining…" : leading() ? "Join with your party" : "Join"}
      submit={(field) => {
        void rename(field("name")).catch(() => undefined); // enter tries again
        return enter(world, field("password") || undefined);
      }}
    >
      {locked && (
        <Field label="Password">
          <input ref={input} name="password" type="password" required autofocus
            autocomplete="off" aria-invalid={Boolean(error)} />
        </Field>
      )}
      <Refusal text={error} />
      <NameField />
    </Form>
  );
}

const waits: Record<string, string> = {
  starting: "Waking the world…",
  full: "The world is full. Waiting for a seat…",
  no_capacity: "Waiting for a free server…",
  stopping: "The world is saving. It will wake again for you.",
  start_failed: "The world failed to start. Trying again…",
};

function Waiting({ place, offline }: At<"waiting">) {
  const why = waits[place?.reason ?? ""] ?? "Finding you a seat…";
  const rank = place?.position === 1 ? "You are next." : `You are number ${place?.position} in line.`;
  return (
    <>
      <div class="waiting" role="status">
        <div class="waiting-ring">{place?.position?.toLocaleString()}</div>
        <strong>{offline ? "The server is not answering. Still trying…" : why}</strong>
        {place?.position && <span class="muted">{rank}</span>}
        {place?.detail && <span class="muted">{sentence(place.detail)}</span>}
      </div>
      <div class="buttons">
        <button onClick={() => leave()}>Cancel</button>
      </div>
    </>
  );
}

function Refused({ world, why, final }: At<"refused">) {
  return (
    <>
      <Refusal text={why} />
      <div class="buttons">
        <button onClick={dismiss}>Back to the list</button>
        {!final && <button class="primary" onClick={() => void enter(world)}>Try again</button>}
      </div>
    </>
  );
}

/** JoinDialog shows each step of a join, up to the ticket. */
export function JoinDialog({ now }: { now: Step & { world: Proxy } }) {
  const { world } = now;
  return (
    <Dialog title={world.name} onClose={now.step === "seated" ? dismiss : () => leave()}>
      <div class="world-brief">
        <Emblem seed={world.id} />
        <div>
          <p>{[facts(world), now.step === "form" && count(world.players, "player")].filter(Boolean).join(" · ")}</p>
          <p class="muted">{world.description}</p>
        </div>
      </div>
      {now.step === "character" && <Characters world={world} />}
      {now.step === "form" && <JoinForm {...now} />}
      {now.step === "waiting" && <Waiting {...now} />}
      {now.step === "refused" && <Refused {...now} />}
      {now.step === "seated" && <Ticket {...now} />}
    </Dialog>
  );
}

export function CodeDialog({ onClose }: { onClose(): void }) {
  const submit = async (text: string): Promise<void> => {
    const world = await client.proxy(codeIn(text, "join"));
    onClose();
    join(world);
  };
  return (
    <Dialog title="Join by code" onClose={onClose}>
      <Form action="Join" submit={(field) => submit(field("code"))} refusals={{ not_found: "No world has that code." }}>
        <Field label="Code or invite link">
          <input {...codeInput} autofocus spellcheck={false} />
        </Field>
      </Form>
    </Dialog>
  );
}
