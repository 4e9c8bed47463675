import type { TargetedSubmitEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { client, type Proxy } from "../lib/api";
import { useLoad } from "../lib/load";
import { Dialog, Failure, Field, Loading } from "../ui";
import type { Connection } from "./connection";
import type { Bag } from "./protocol";
import type { Scene, State } from "./state";

const list = (bag: Bag = {}): string =>
  Object.entries(bag).map(([kind, count]) => `${count} ${kind}`).join(", ") || "nothing";

/** Hands a form's fields to `use`, in place of sending it. */
const onFields = (use: (field: (name: string) => string) => void) => (event: TargetedSubmitEvent<HTMLFormElement>) => {
  event.preventDefault();
  const data = new FormData(event.currentTarget);
  event.currentTarget.reset();
  use((name) => String(data.get(name) ?? "").trim());
};

interface RealmProps {
  state: State;
  scene: Scene;
  connection: Connection;
  here: Proxy;
  onTravel: (to: Proxy, password?: string) => void;
}

/** What a world has only in a realm: the bag, trades, chat and the way to other worlds. */
export function Realm({ state, scene, connection, here, onTravel }: RealmProps) {
  const [open, setOpen] = useState<"trade" | "worlds">();
  const close = (): void => setOpen(undefined);
  const log = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => log.current?.scrollTo(0, log.current.scrollHeight), [state.chat]);
  const { offer } = scene;
  function answer(accepted: boolean): void {
    const { player = "", give, take } = offer ?? {};
    if (accepted) connection.send({ type: "accept", player, give, take });
    scene.offer = undefined;
    state.update();
  }
  return (
    // The game would take the focus back from its fields.
    <section class="game-realm game-panel" aria-label="Realm" onClick={(event) => event.stopPropagation()}>
      <div class="game-row">
        <p data-testid="bag">Bag: {list(scene.bag)}</p>
        <button type="button" onClick={() => setOpen("trade")}>Trade</button>
        <button type="button" onClick={() => setOpen("worlds")}>Worlds</button>
      </div>
      {offer && (
        <div class="game-row" role="alert">
          <p><bdi>{offer.name}</bdi> offers {list(offer.give)} for {list(offer.take)}.</p>
          <button type="button" onClick={() => answer(true)}>Accept</button>
          <button type="button" onClick={() => answer(false)}>Decline</button>
        </div>
      )}
      <div class="game-chat" role="log" aria-label="Chat" tabIndex={0} ref={log}>
        {state.chat.map(({ id, name, world, text }) => (
          <p key={id}><b title={world}><bdi>{name || "Notice"}</bdi>:</b> <bdi>{text}</bdi></p>
        ))}
      </div>
      <form onSubmit={onFields((field) => field("text") && connection.send({ type: "say", text: field("text") }))}>
        <input name="text" aria-label="Say to the realm" placeholder="Say to the realm" maxLength={200}
          autocomplete="off" />
      </form>
      {open === "trade" && <TradeDialog scene={scene} connection={connection} onClose={close} />}
      {open === "worlds" && <WorldsDialog here={here} back={scene.cameFrom} onTravel={onTravel} onClose={close} />}
    </section>
  );
}

const items = ["apple", "coin", "gem"];

function TradeDialog({ scene, connection, onClose }: { scene: Scene; connection: Connection; onClose: () => void }) {
  const send = onFields((field) => {
    const side = (name: string): Bag => Object.fromEntries(
      items.map((kind) => [kind, Number(field(`${name} ${kind}`))] as const).filter(([, count]) => count > 0),
    );
    connection.send({ type: "offer", player: field("player"), give: side("give"), take: side("take") });
    onClose();
  });
  return (
    <Dialog title="Offer a trade" onClose={onClose}>
      {scene.others.size === 0 ? <p>Nobody else is here.</p> : (
        <form class="stack" onSubmit={send}>
          <Field label="To">
            <select name="player">
              {[...scene.others].map(([player, { name }]) => <option key={player} value={player}>{name}</option>)}
            </select>
          </Field>
          {items.map((kind) => (
            <div key={kind} class="game-row">
              <Field label={`Give ${kind}`}>
                <input name={`give ${kind}`} type="number" min={0} max={scene.bag?.[kind] ?? 0} placeholder="0" />
              </Field>
              <Field label={`Ask for ${kind}`}>
                <input name={`take ${kind}`} type="number" min={0} max={9999} placeholder="0" />
              </Field>
            </div>
          ))}
          <div class="buttons"><button class="game-primary">Offer</button></div>
        </form>
      )}
    </Dialog>
  );
}

function WorldsDialog(props: Pick<RealmProps, "here" | "onTravel"> & { back?: string; onClose: () => void }) {
  const { here, back, onTravel, onClose } = props;
  const worlds = useLoad(async (signal) => {
    const page = async (mine: boolean) =>
      (await client.proxyPage({ realm: here.realm, mine }, { limit: 20, signal })).items;
    const last = back ? client.proxy(back, { signal }).then((world) => [world], () => []) : [];
    const found = (await Promise.all([last, page(true), page(false)])).flat();
    return [...new Map(found.map((world) => [world.id, world])).values()]
      .filter((world) => world.id !== here.id && world.state !== "ended");
  }, [here.id, back]);
  return (
    <Dialog title="Travel to another world" onClose={onClose}>
      <Failure error={worlds.error} retry={worlds.reload} />
      {!worlds.data && !worlds.error && <Loading />}
      {worlds.data?.length === 0 && <p>This realm has no other world yet. Leave, and create one of your own.</p>}
      {worlds.data?.map((world) => (
        <form key={world.id} class="game-row" onSubmit={onFields((field) => {
          onTravel(world, field("password") || undefined);
          onClose();
        })}>
          <p><bdi>{world.name}</bdi> <small>{world.state}</small></p>
          {world.has_password && <input name="password" type="password" aria-label={`Password of ${world.name}`}
            placeholder="Password" autocomplete="off" />}
          <button aria-label={`Go to ${world.name}`}>Go</button>
        </form>
      ))}
    </Dialog>
  );
}
