import type { JSX } from "preact";
import { Dialog, Field } from "../ui";
import { Form, Refusal, useAction } from "./action";
import { displayName, me, rename, signIn, signOut } from "./session";
import { Share } from "./Share";

/** NameField edits the display name, as the field `name`. */
export function NameField(): JSX.Element {
  return (
    <Field label="Your name" hint="Others see it in the demo game.">
      <input name="name" defaultValue={displayName.get()} maxLength={24} autocomplete="nickname" />
    </Field>
  );
}

function TokenForm({ onDone }: { onDone(): void }): JSX.Element {
  return (
    <Form inline action="Sign in" submit={(field) => signIn(field("token")).then(onDone)}>
      <Field label="Token">
        <input name="token" type="password" required autocomplete="off" />
      </Field>
    </Form>
  );
}

/** SignIn asks for a token, where guests are off. */
export function SignIn({ onDone }: { onDone(signedIn: boolean): void }): JSX.Element {
  return (
    <Dialog title="Sign in to play" onClose={() => onDone(false)}>
      <div class="stack">
        <p class="muted">This server has no guests. Paste the token that its operator gave you.</p>
        <TokenForm onDone={() => onDone(true)} />
      </div>
    </Dialog>
  );
}

/** Account shows who the player is, and lets them be somebody else. */
export function Account({ onClose }: { onClose(): void }): JSX.Element {
  const who = me.use();
  const { error, run } = useAction();
  const save = async (name: string): Promise<void> => {
    rename(name);
    onClose();
  };
  return (
    <Dialog title="You" onClose={onClose}>
      <div class="stack">
        <Form action="Save" submit={(field) => save(field("name"))}>
          <NameField />
        </Form>
        {who && <Share label="Player id" text={who.player} />}
        {who?.guest && <p class="muted">You are a guest. This browser holds the only key to your worlds and saves.</p>}
        {who && !who.guest ? (
          <button onClick={() => run(signOut)}>Sign out</button>
        ) : (
          <details>
            <summary>Sign in with a token</summary>
            <TokenForm onDone={onClose} />
          </details>
        )}
        <Refusal text={error} />
      </div>
    </Dialog>
  );
}
