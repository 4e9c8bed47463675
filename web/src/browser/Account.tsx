import { Dialog, Field } from "../ui";
import { Form, Refusal, Share, useAction } from "./parts";
import { earlierGuests, newGuest, resumeEarlierGuest } from "./guests";
import { asking, displayName, identify, me, rename, signIn, signOut } from "./session";

/** NameField edits the display name, as the field `name`. */
export function NameField() {
  const fixed = me.use()?.named;
  return (
    <Field label="Your name" hint={fixed ? "It comes with your sign-in." : "Other players and owners see it."}>
      <input name="name" defaultValue={displayName.get()} readOnly={fixed} maxLength={24} autocomplete="nickname" />
    </Field>
  );
}

function TokenForm({ onDone }: { onDone(): void }) {
  return (
    <Form inline action="Sign in" submit={(field) => signIn(field("token")).then(onDone)}>
      <Field label="Token">
        <input name="token" type="password" required autocomplete="off" />
      </Field>
    </Form>
  );
}

function OtherToken({ onDone }: { onDone(): void }) {
  return <details><summary>Sign in with a token</summary><TokenForm onDone={onDone} /></details>;
}

interface Asked {
  onDone(yes: boolean): void;
}

function SignIn({ onDone }: Asked) {
  return (
    <Dialog title="Sign in to play" onClose={() => onDone(false)}>
      <p class="muted">This server has no guests. Paste the token that its operator gave you.</p>
      <TokenForm onDone={() => onDone(true)} />
    </Dialog>
  );
}

function RefusedGuest({ guests, onDone }: Asked & { guests: boolean }) {
  const { error, run } = useAction();
  const retry = async (): Promise<void> => {
    await identify();
    if (!me.get()) throw new Error("The server still refuses your guest.");
    onDone(true);
  };
  return (
    <Dialog title="Your guest was refused" onClose={() => onDone(false)}>
      <p class="muted">This may pass. The key to your worlds and saves stays in this browser, whatever you choose.</p>
      <div class="buttons">
        <button class="primary" onClick={() => run(retry)}>Try again</button>
        {guests && <button onClick={() => run(() => newGuest().then(retry))}>Play as a new guest</button>}
      </div>
      <Refusal text={error} />
      <OtherToken onDone={() => onDone(true)} />
    </Dialog>
  );
}

function Switch({ from, to, onDone }: Asked & { from: string; to: string }) {
  return (
    <Dialog title="Switch to another player?" onClose={() => onDone(false)}>
      <p>You are signed in as <bdi>{from}</bdi>. This link signs you in as <bdi>{to}</bdi>.</p>
      <p class="muted">What you play and make from then on is that player’s. Switch only if that is you.</p>
      <div class="buttons">
        <button class="primary" onClick={() => onDone(false)}>Stay as I am</button>
        <button onClick={() => onDone(true)}>Switch</button>
      </div>
    </Dialog>
  );
}

/** Questions shows the session's open question, if there is one. */
export function Questions() {
  const open = asking.use();
  switch (open?.about) {
    case "token":
      return <SignIn onDone={open.answer} />;
    case "refused-guest":
      return <RefusedGuest guests={open.guests} onDone={open.answer} />;
    case "switch":
      return <Switch from={open.from} to={open.to} onDone={open.answer} />;
    default:
      return null;
  }
}

/** Account shows who the player is, and lets them be somebody else. */
export function Account({ onClose }: { onClose(): void }) {
  const who = me.use();
  const { error, run } = useAction();
  const save = async (name: string): Promise<void> => {
    await rename(name);
    onClose();
  };
  return (
    <Dialog title="You" onClose={onClose}>
      <Form action="Save" submit={(field) => save(field("name"))}>
        <NameField />
      </Form>
      {who && <Share label="Player id" text={who.player} />}
      {who?.guest && <p class="muted">You are a guest. This browser holds the only key to your worlds and saves.</p>}
      {(!who || who.guest) && earlierGuests().length > 0 && (
        <button onClick={() => run(() => resumeEarlierGuest().then(identify))}>Return to your earlier guest</button>
      )}
      {who && !who.guest ? <button onClick={() => run(signOut)}>Sign out</button> : <OtherToken onDone={onClose} />}
      <Refusal text={error} />
    </Dialog>
  );
}
