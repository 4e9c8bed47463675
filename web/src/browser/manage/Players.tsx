import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, ok, type Proxy } from "../../lib/api";
import { ago } from "../../lib/format";
import { usePages } from "../../lib/load";
import { Confirm, Field, toast } from "../../ui";
import { Form, Refusal, useAction } from "../action";
import { Entries } from "./Entries";

interface RemovalProps {
  proxy: string;
  player: string;
  verb: "Kick" | "Ban";
  onDone(): void;
  onClose(): void;
}

function Removal({ proxy, player, verb, onDone, onClose }: RemovalProps): JSX.Element {
  const [reason, setReason] = useState("");
  const remove = async (): Promise<void> => {
    const request = { params: { path: { proxy, player } }, body: { reason } };
    if (verb === "Ban") await ok(api.PUT("/v1/proxies/{proxy}/bans/{player}", request));
    else await ok(api.POST("/v1/proxies/{proxy}/players/{player}/kick", request));
    onDone();
  };
  return (
    <Confirm title={`${verb} ${player}?`} action={verb} danger onConfirm={remove} onClose={onClose}>
      <p>This puts 1 player out of the world. {verb === "Ban" ? "They stay out until you lift the ban." : "They may join again."}</p>
      <Field label="Reason" hint="Optional. They may be shown it.">
        <input value={reason} maxLength={200} onInput={(event) => setReason(event.currentTarget.value)} />
      </Field>
    </Confirm>
  );
}

function Announce({ proxy }: { proxy: string }): JSX.Element {
  return (
    <Form
      inline
      action="Announce"
      refusals={{ conflict: "The world is asleep, so nobody would hear it." }}
      submit={async (field, form) => {
        await ok(api.POST("/v1/proxies/{proxy}/announce", { params: { path: { proxy } }, body: { message: field("message") } }));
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

/** Players is who is on and who is banned, with what an owner can do about it. */
export function Players({ world }: { world: Proxy }): JSX.Element {
  const proxy = world.id;
  const page = (cursor: string | undefined) => ({ path: { proxy }, query: { cursor } });
  const on = usePages((cursor, signal) => ok(api.GET("/v1/proxies/{proxy}/players", { params: page(cursor), signal })), [proxy]);
  const bans = usePages((cursor, signal) => ok(api.GET("/v1/proxies/{proxy}/bans", { params: page(cursor), signal })), [proxy]);
  useEffect(() => void on.reload(), [world.players]);
  const [removal, setRemoval] = useState<Pick<RemovalProps, "player" | "verb"> | null>(null);
  const { error, run } = useAction();
  const reload = (): void => {
    on.reload();
    bans.reload();
  };
  const unban = (player: string): void =>
    run(() => ok(api.DELETE("/v1/proxies/{proxy}/bans/{player}", { params: { path: { proxy, player } } })).then(reload));
  return (
    <>
      <Entries label="Playing now" pages={on} none="Nobody is on.">
        {({ player, channel, since }) => (
          <li key={player}>
            <div class="grow">
              <bdi>{player}</bdi>
              <small>{`${channel} · came ${ago(since)}`}</small>
            </div>
            {player === world.owner ? (
              <span class="badge">you</span>
            ) : (
              (["Kick", "Ban"] as const).map((verb) => (
                <button key={verb} class="small" aria-label={`${verb} ${player}`} onClick={() => setRemoval({ player, verb })}>
                  {verb}
                </button>
              ))
            )}
          </li>
        )}
      </Entries>
      <Announce proxy={proxy} />
      <Entries label="Banned" pages={bans} none="Nobody is banned.">
        {({ player, reason, created_at }) => (
          <li key={player}>
            <div class="grow">
              <bdi>{player}</bdi>
              <small>{[ago(created_at), reason].filter(Boolean).join(" · ")}</small>
            </div>
            <button class="small" aria-label={`Unban ${player}`} onClick={() => unban(player)}>
              Unban
            </button>
          </li>
        )}
      </Entries>
      <Refusal text={error} />
      {removal && <Removal proxy={proxy} {...removal} onDone={reload} onClose={() => setRemoval(null)} />}
    </>
  );
}
