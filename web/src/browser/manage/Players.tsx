import { useEffect, useState } from "preact/hooks";
import { api, ok, type Proxy } from "../../lib/api";
import { ago } from "../../lib/format";
import { useList } from "../../lib/load";
import { kickUnticketed, useUnticketed } from "../../lib/unticketed";
import { Confirm, Field, toast } from "../../ui";
import { Form, Refusal, useAction } from "../parts";
import { me, owns } from "../session";
import { Entries } from "./Entries";
import { Button, nameOf, Person, type Somebody } from "./Person";

interface RemovalProps {
  player: string;
  verb: "Kick" | "Ban";
  /** They are not in the world now. */
  away?: boolean;
  remove(reason: string): Promise<unknown>;
  onClose(): void;
}

function Removal({ player, verb, away, remove, onClose }: RemovalProps) {
  const [reason, setReason] = useState("");
  const after = verb === "Ban" ? "They stay out until you lift the ban." : "They may join again.";
  return (
    <Confirm title={`${verb} ${player}?`} action={verb} danger onConfirm={() => remove(reason)} onClose={onClose}>
      <p>{away ? after : `This puts 1 player out of the world. ${after}`}</p>
      <Field label="Reason" hint="Optional. They may be shown it.">
        <input value={reason} maxLength={200} onInput={(event) => setReason(event.currentTarget.value)} />
      </Field>
    </Confirm>
  );
}

function Announce({ proxy }: { proxy: string }) {
  return (
    <Form
      inline
      action="Announce"
      refusals={{ conflict: "The world is asleep, so nobody would hear it." }}
      submit={async (field, form) => {
        const body = { message: field("message") };
        await ok(api.POST("/v1/proxies/{proxy}/announce", { params: { path: { proxy } }, body }));
        form.reset();
        toast("Announced.");
      }}
    >
      <Field label="Tell everybody">
        <input name="message" required maxLength={1000} autocomplete="off" />
      </Field>
    </Form>
  );
}

/** Reported is the names that the game gives of its players without tickets. */
function Reported({ world }: { world: Proxy }) {
  const names = useUnticketed(world);
  const [chosen, setChosen] = useState<string | null>(null);
  if (!world.unticketed && !names.items.length) return null;
  const none = world.players ? "The game gives no names." : "Nobody is on.";
  return (
    <>
      <Entries label="As the game reports them" pages={names} none={none}>
        {({ name, instance_id, channel, since }) => (
          <Person key={instance_id + name} who={{ player: name }} note={`${channel} · came ${ago(since)}`}>
            <Button verb="Kick" who={{ player: name }} onClick={() => setChosen(name)} />
          </Person>
        )}
      </Entries>
      {chosen !== null && (
        <Removal
          player={chosen}
          verb="Kick"
          remove={(reason) => kickUnticketed(world.id, chosen, reason)}
          onClose={() => setChosen(null)}
        />
      )}
    </>
  );
}

/** Players is who is on and who is banned, with what an owner can do about it. */
export function Players({ world }: { world: Proxy }) {
  if (!world.unticketed) return <Ticketed world={world} />;
  return (
    <>
      <Reported world={world} />
      <Announce proxy={world.id} />
    </>
  );
}

function Ticketed({ world }: { world: Proxy }) {
  const path = { proxy: world.id };
  const on = useList("/v1/proxies/{proxy}/players", { path });
  const recent = useList("/v1/proxies/{proxy}/recent", { path });
  const bans = useList("/v1/proxies/{proxy}/bans", { path });
  const reload = (): void => [on, recent, bans].forEach((list) => list.reload());
  useEffect(reload, [world.players]);
  const [removal, setRemoval] = useState<{ who: Somebody; verb: RemovalProps["verb"] } | null>(null);
  const { error, run } = useAction();
  const one = ({ player }: Somebody) => ({ params: { path: { ...path, player } } });
  const remove = async (who: Somebody, verb: RemovalProps["verb"], reason: string): Promise<void> => {
    const request = { ...one(who), body: { reason } };
    if (verb === "Ban") await ok(api.PUT("/v1/proxies/{proxy}/bans/{player}", request));
    else await ok(api.POST("/v1/proxies/{proxy}/players/{player}/kick", request));
    reload();
  };
  const unban = (who: Somebody) => ok(api.DELETE("/v1/proxies/{proxy}/bans/{player}", one(who))).then(reload);
  const buttons = (who: Somebody, ...verbs: RemovalProps["verb"][]) =>
    owns(world, who.player) ? (
      <span class="badge">{who.player === me.get()?.player ? "you" : "owner"}</span>
    ) : (
      verbs.map((verb) => <Button key={verb} verb={verb} who={who} onClick={() => setRemoval({ who, verb })} />)
    );
  const among = (list: Somebody[], who: Somebody) => list.some(({ player }) => player === who.player);
  const gone = recent.items.filter((who) => !among(on.items, who) && !among(bans.items, who));
  const none = world.address && world.players ? "Those who are on have not joined here." : "Nobody is on.";
  return (
    <>
      <Entries label="Playing now" pages={on} none={none}>
        {(who) => (
          <Person key={who.player} who={who} note={`${who.channel} · came ${ago(who.since)}`}>
            {buttons(who, "Kick", "Ban")}
          </Person>
        )}
      </Entries>
      <Reported world={world} />
      <Announce proxy={world.id} />
      <Entries label="Recent players" pages={{ ...recent, items: gone }} none="Nobody else has been here.">
        {(who) => <Person key={who.player} who={who} note={`seen ${ago(who.at)}`}>{buttons(who, "Ban")}</Person>}
      </Entries>
      <Entries label="Banned" pages={bans} none="Nobody is banned.">
        {(who) => (
          <Person key={who.player} who={who} note={[ago(who.created_at), who.reason].filter(Boolean).join(" · ")}>
            <Button verb="Unban" who={who} onClick={() => run(() => unban(who))} />
          </Person>
        )}
      </Entries>
      <Refusal text={error} />
      {removal && (
        <Removal player={nameOf(removal.who)} verb={removal.verb} away={!among(on.items, removal.who)}
          remove={(reason) => remove(removal.who, removal.verb, reason)} onClose={() => setRemoval(null)} />
      )}
    </>
  );
}
