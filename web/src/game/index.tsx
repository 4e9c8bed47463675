import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Joined, Proxy } from "../lib/api";
import { Actions } from "./actions";
import { Connection } from "./connection";
import { Ended, Gates, Hint, Notices, People, Position, Toolbar } from "./hud";
import { listenToKeys, listenToPointer } from "./input";
import { Realm } from "./realm";
import { State } from "./state";
import { View } from "./view";
import "./game.css";

export interface GameProps {
  /** The seat to start from. Later ones come from `rejoin`. */
  joined: Joined;
  proxy: Proxy;
  name: string;
  rejoin: () => Promise<Joined>;
  onLeave: (why?: string) => void;
  /** Called when the player has arrived in another world. */
  onMove: (world: Proxy, password?: string) => void;
  /** Given if the player owns the world. */
  onManage?: () => void;
}

/** The demo game, filling the page. */
export function Game(props: GameProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [, redraw] = useState({});
  const { state, connection, actions } = useMemo(() => {
    const state = new State();
    const connection = new Connection(state, latest.current.name, () => latest.current.rejoin());
    return { state, connection, actions: new Actions(state, connection) };
  }, []);

  useEffect(() => {
    if (!canvas.current) return;
    const life = new AbortController();
    const unwatch = state.watch(() => redraw({}));
    listenToKeys(canvas.current, state, actions, life.signal);
    listenToPointer(canvas.current, new View(canvas.current, state, life.signal), state, actions, life.signal);
    connection.enter(latest.current.joined);
    return () => {
      life.abort();
      unwatch();
      void connection.leave();
    };
  }, [state, connection, actions]);

  const { scene, status } = state;
  const ended = status.is === "ended";
  useEffect(() => {
    if (!ended) canvas.current?.focus();
  }, [ended, scene]);

  const trip = useRef<{ to: Proxy; password?: string }>(undefined);
  useEffect(() => {
    const made = trip.current;
    if (made && made.to.id === scene?.proxy) latest.current.onMove(made.to, made.password);
    trip.current = undefined;
  }, [scene]);

  function travel(to: Proxy, password?: string): void {
    if (!state.live) return;
    trip.current = { to, password };
    connection.send({ type: "travel", proxy: to.id, password });
    state.update({ status: { is: "travelling", zone: to.name } });
  }

  function leave(): void {
    if (state.status.is !== "leaving") void connection.leave().then(() => latest.current.onLeave());
  }

  return (
    <main class="game" data-status={status.is}>
      <canvas ref={canvas} class="game-map" role="application" aria-label="The map" aria-describedby="game-hint"
        tabIndex={0} inert={ended} />
      {/* After a click on a button, Space should still build. */}
      <div class="game-hud" inert={ended} onClick={(event) => event.detail > 0 && canvas.current?.focus()}>
        <header class="game-title game-panel">
          <div>
            <h1>{props.proxy.name}</h1>
            {scene && <code data-testid="channel">{scene.channel}</code>}
            {scene && <Position scene={scene} />}
          </div>
          {props.onManage && <button type="button" onClick={props.onManage}>Manage</button>}
          <button type="button" onClick={leave}>Leave</button>
        </header>
        {scene && <People scene={scene} />}
        {scene?.bag && <Realm {...{ state, scene, connection }} here={props.proxy} onTravel={travel} />}
        <Notices state={state} />
        {scene && (
          <footer>
            <Gates scene={scene} actions={actions} disabled={!state.live} />
            <Toolbar chosen={state.tool} actions={actions} />
            <Hint tool={state.tool} dungeon={scene.dungeon} />
          </footer>
        )}
      </div>
      {ended && <Ended title={status.title} detail={status.detail}
        onAgain={status.final ? undefined : () => connection.again()} onBack={() => props.onLeave()} />}
    </main>
  );
}
