import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, ok, type Proxy } from "../../lib/api";
import { ago } from "../../lib/format";
import { useList } from "../../lib/load";
import { kickUnticketed, useUnticketed } from "../../lib/unticketed";
import { Confirm, Field, toast } from "../../ui";
import { Form, Refusal, useAction } from "../parts";
import { Entries } from "./Entries";

interface RemovalProps {
  player: string;
  verb: "Kick" | "Ban";
  remove(reason: string): Promise<unknown>;
  onClose(): void;
}

function Removal({ player, verb, remove, onClose }: RemovalProps) {
  const [reason, setReason] = useState("");
  const after = verb === "Ban" ? "They stay out until you lift the ban." : "They may join again.";
  return (
    <Confirm title={`${verb} ${player}?`} action={verb} danger onConfirm={() => remove(reason)} onClose={onClose}>
      <p>This puts 1 player out of the world. {after}</p>
      <Field label="Reason" hint="Optional. They may be shown it.">
        <input value={reason} maxLength={200} onInput={(event) => setReason(event.currentTarget.value)} />
      </Field>
    </Confirm>
  );
}

function Person({ name, note, children }: { name: string; note: string; children: ComponentChildren }) {
  return (
    <li>
      <div class="grow">
        <bdi>{name}</bdi>
        <small>{note}</small>
      </div>
      {children}
    </li>
  );
}

function Button({ verb, name, onClick }: { verb: string; name: string; onClick(): void }) {
  return <button class="small" aria-label={`${verb} ${name}`} onClick={onClick}>{verb}</button>;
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
          <Person key={instance_id + name} name={name} note={`${channel} · came ${ago(since)}`}>
            <Button verb="Kick" name={name} onClick={() => setChosen(name)} />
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
  const proxy = world.id;
  const on = useList("/v1/proxies/{proxy}/players", { path: { proxy } });
  const bans = useList("/v1/proxies/{proxy}/bans", { path: { proxy } });
  useEffect(() => void on.reload(), [world.players]);
  const [removal, setRemoval] = useState<Pick<RemovalProps, "player" | "verb"> | null>(null);
  const { error, run } = useAction();
  const reload = (): void => {
    on.reload();
    bans.reload();
  };
  const remove = async (player: string, verb: RemovalProps["verb"], reason: string): Promise<void> => {
    const request = { params: { path: { proxy, player } }, body: { reason } };
    if (verb === "Ban") await ok(api.PUT("/v1/proxies/{proxy}/bans/{player}", request));
    else await ok(api.POST("/v1/proxies/{proxy}/players/{player}/kick", request));
    reload();
  };
  const none = world.address && world.players ? "Those who are on have not joined here." : "Nobody is on.";
  const unban = (player: string) =>
    ok(api.DELETE("/v1/proxies/{proxy}/bans/{player}", { params: { path: { proxy, player } } })).then(reload);
  return (
    <>
      <Entries label="Playing now" pages={on} none={none}>
        {({ player, channel, since }) => (
          <Person key={player} name={player} note={`${channel} · came ${ago(since)}`}>
            {player === world.owner ? (
              <span class="badge">you</span>
            ) : (
              (["Kick", "Ban"] as const).map((verb) => (
                <Button key={verb} verb={verb} name={player} onClick={() => setRemoval({ player, verb })} />
              ))
            )}
          </Person>
        )}
      </Entries>
      <Reported world={world} />
      <Announce proxy={proxy} />
      <Entries label="Banned" pages={bans} none="Nobody is banned.">
        {({ player, reason, created_at }) => (
          <Person key={player} name={player} note={[ago(created_at), reason].filter(Boolean).join(" · ")}>
            <Button verb="Unban" name={player} onClick={() => run(() => unban(player))} />
          </Person>
        )}
      </Entries>
      <Refusal text={error} />
      {removal && (
        <Removal
          {...removal}
          remove={(reason) => remove(removal.player, removal.verb, reason)}
          onClose={() => setRemoval(null)}
        />
      )}
    </>
  );
}
