import { client, type Party } from "../lib/api";
import { Dialog, Field, Name } from "../ui";
import { codeInput, Form, Refusal, Share, useAction } from "./parts";
import { codeIn, inviteLink } from "./links";
import { party, readParty } from "./party";
import { me, signedIn } from "./session";

const refusals = { not_found: "No party has that code. Ask for a new invite.", party_too_large: "That party is full." };

async function start(): Promise<void> {
  if (await signedIn()) party.set(await client.party.create());
}

async function enter(text: string): Promise<void> {
  const code = codeIn(text, "party");
  if (await signedIn()) party.set(await client.party.join(code));
}

function Members({ now }: { now: Party }) {
  const { error, run } = useAction();
  const self = me.use()?.player;
  const leads = now.leader === self;
  const advice = leads
    ? "Join any world, and your party comes with you."
    : "Keep this page open: you go where the leader goes.";
  const kick = (player: string): void => run(() => client.party.kick(player).then(readParty));
  return (
    <>
      <p class="muted">{advice}</p>
      <Share label="Invite link" text={inviteLink("party", now.code)} />
      <Share label="Code" text={now.code} />
      <ul class="entries" aria-label="Members">
        {now.members.map((player) => (
          <li key={player}>
            <span class="grow"><Name id={player} name={now.names?.[player]} /></span>
            {player === self && <span class="badge">you</span>}
            {player === now.leader && <span class="badge">leader</span>}
            {leads && player !== self && (
              <button class="small" aria-label={`Kick ${now.names?.[player] ?? player}`} onClick={() => kick(player)}>
                Kick
              </button>
            )}
          </li>
        ))}
      </ul>
      <Refusal text={error} />
      <div class="buttons">
        <button onClick={() => run(() => client.party.leave().then(() => party.set(null)))}>Leave the party</button>
      </div>
    </>
  );
}

interface Invited {
  /** The code from a link. */
  invite?: string;
  onJoin(): void;
}

function Alone({ invite, onJoin }: Invited) {
  const { error, run } = useAction();
  return (
    <>
      <p class="muted">
        {invite
          ? "You are invited to a party. Joining it leaves any other."
          : "A party is seated together, in whichever world its leader joins."}
      </p>
      {!invite && <button class="primary" onClick={() => run(start)}>Start a party</button>}
      <Refusal text={error} />
      <Form inline action="Join the party" refusals={refusals} submit={(field) => enter(field("code")).then(onJoin)}>
        <Field label="Party code or link">
          <input {...codeInput} defaultValue={invite} spellcheck={false} />
        </Field>
      </Form>
    </>
  );
}

/** PartyDialog starts, joins and runs a party. */
export function PartyDialog({ invite, onJoin, onClose }: Invited & { onClose(): void }) {
  const now = party.use();
  const inside = now && (!invite || invite.toUpperCase() === now.code);
  return (
    <Dialog title="Party" onClose={onClose}>
      {inside ? <Members now={now} /> : <Alone invite={invite} onJoin={onJoin} />}
    </Dialog>
  );
}
