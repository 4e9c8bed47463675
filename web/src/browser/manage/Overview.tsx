import { useState } from "preact/hooks";
import { api, ok, type Proxy } from "../../lib/api";
import { count } from "../../lib/format";
import { Confirm } from "../../ui";
import { inviteLink } from "../links";
import { Share } from "../parts";
import { me } from "../session";

interface Control {
  verb: string;
  about: string;
  effect: string;
  danger?: boolean;
  disabled?: boolean;
  act(): Promise<void>;
}

function controls(world: Proxy, onChange: (world: Proxy) => void): Control[] {
  const params = { path: { proxy: world.id } };
  const players = count(world.players, "player");
  const effect = world.players ? `This puts ${players} out of the world.` : "Nobody is playing now.";
  return [
    {
      verb: world.closed ? "Open" : "Close",
      about: world.closed ? "Let players join again." : "Let nobody else join.",
      effect: `It puts nobody out: ${players} may play on.`,
      async act() {
        onChange(await ok(api.PATCH("/v1/proxies/{proxy}", { params, body: { closed: !world.closed } })));
      },
    },
    {
      verb: "Stop",
      about: world.ends_with_collection
        ? "Stop the world, which ends it for good."
        : "Save it, and sleep until the next join.",
      effect,
      danger: true,
      disabled: !world.collection_id || world.state === "stopping",
      async act() {
        if (!world.collection_id) return;
        const body = { reason: "stopped by its owner" };
        await ok(api.POST("/v1/collections/{id}/archive", { params: { path: { id: world.collection_id } }, body }));
      },
    },
    {
      verb: "End",
      about: "Shut it for good, with no undo.",
      effect,
      danger: true,
      async act() {
        await ok(api.DELETE("/v1/proxies/{proxy}", { params }));
        onChange({ ...world, state: "ended" });
      },
    },
  ];
}

/** Overview has a world's invite, and closes, stops or ends it. */
export function Overview({ world, onChange }: { world: Proxy; onChange(world: Proxy): void }) {
  const [asked, setAsked] = useState("");
  const all = controls(world, onChange).filter(({ verb }) => verb !== "End" || me.get()?.player === world.owner);
  const chosen = all.find(({ verb }) => verb === asked);
  const done = (): void => setAsked("");
  return (
    <>
      <Share label="Invite link" text={inviteLink("join", world.code)} />
      <Share label="Code" text={world.code} />
      {world.address && <Share label="Address" text={world.address} />}
      <ul class="entries controls">
        {all.map(({ verb, about, disabled }, i) => (
          <li key={i}>
            <span class="grow">{about}</span>
            <button class={verb === "End" ? "danger" : undefined} aria-label={`${verb} the world`} disabled={disabled}
              onClick={() => setAsked(verb)}>
              {verb}
            </button>
          </li>
        ))}
      </ul>
      {chosen && (
        <Confirm title={`${chosen.verb} ${world.name}?`} action={chosen.verb} danger={chosen.danger}
          onConfirm={() => chosen.act().then(done)} onClose={done}>
          <p>{`${chosen.about} ${chosen.effect}`}</p>
        </Confirm>
      )}
    </>
  );
}
