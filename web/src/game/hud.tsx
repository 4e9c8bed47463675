import { useEffect, useRef } from "preact/hooks";
import { capital } from "../lib/format";
import type { Actions } from "./actions";
import { tools } from "./input";
import { colourOf } from "./palette";
import { ground, keyOf } from "./protocol";
import { line, shape } from "./shapes";
import { drawThing, gateColour } from "./sprites";
import type { Scene, State, Status } from "./state";

export function People({ scene }: { scene: Scene }) {
  const people = [scene.you, ...scene.others.values()];
  return (
    <section class="game-people game-panel" aria-label="Players here">
      <h2>{people.length} here</h2>
      <ul data-testid="players" tabIndex={0} aria-label="Players here">
        {people.map(({ player, name }) => (
          <li key={player}>
            <i style={{ background: colourOf(player) }} />
            <bdi>{name}</bdi>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Gates({ scene, actions, disabled }: { scene: Scene; actions: Actions; disabled: boolean }) {
  return (
    <nav class="game-gates" aria-label="Gates">
      {scene.gates.map((gate) => (
        <button key={gate.zone} type="button" class="game-panel" aria-disabled={disabled}
          onClick={() => actions.goThrough(gate)}>
          <i style={{ background: gateColour(gate) }} />
          Go to {capital(gate.zone)} {gate.kind === "dungeon" && <small>dungeon</small>}
        </button>
      ))}
    </nav>
  );
}

/** Says in words what the canvas shows of the player's tile. */
export function Position({ scene }: { scene: Scene }) {
  const { you } = scene;
  const gate = scene.gateAt(you);
  const floor = scene.dungeon ? "floor" : ground(scene.map, you.x, you.y);
  const here = gate ? `gate to ${gate.zone}` : (scene.things.get(keyOf(you))?.kind ?? floor);
  return (
    <p class="game-position" data-testid="position" aria-live="polite" aria-atomic="true">
      {`${capital(scene.zone)} ${you.x}, ${you.y}: ${here}`}
    </p>
  );
}

export function Toolbar({ chosen, actions }: { chosen: string; actions: Actions }) {
  return (
    <div class="game-tools game-panel" role="group" aria-label="Tools">
      {tools.map((tool, i) => (
        <button key={tool} type="button" aria-pressed={tool === chosen} aria-keyshortcuts={`${i + 1}`}
          onClick={() => actions.choose(tool)}>
          <kbd aria-hidden="true">{i + 1}</kbd>
          <ToolIcon tool={tool} />
          <span>{capital(tool)}</span>
        </button>
      ))}
    </div>
  );
}

function ToolIcon({ tool }: { tool: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = Math.round(36 * devicePixelRatio);
  useEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    pen.setTransform(size / 1.4, 0, 0, size / 1.4, size / 2, size * 0.6);
    if (tool === "walk") shape(pen, "#ffffff", "M-.22 -.52L.34 0L.08 .03L.2 .3L.07 .36L-.05 .08L-.22 .26z");
    else if (tool === "remove") line(pen, "#ff8a80", 0.13, "M-.26 -.34L.26 .18M.26 -.34L-.26 .18");
    else drawThing(pen, tool, "#4fb56a");
  }, [tool, size]);
  return <canvas ref={canvas} width={size} height={size} aria-hidden="true" />;
}

export function Hint({ tool, dungeon }: { tool: string; dungeon: boolean }) {
  const point = tool === "walk" ? "to walk" : tool === "remove" ? "a thing to remove it" : `to build a ${tool}`;
  return (
    <p class="game-hint game-panel" id="game-hint">
      <span class="game-touch">Tap {point}{tool === "walk" && ", or pick a thing to build"}</span>
      <span class="game-keys">
        Click {point} · Arrows or WASD move · B builds here · X removes
      </span>
      {dungeon && " · A dungeon is not saved"}
    </p>
  );
}

export function Notices({ state }: { state: State }) {
  const wait = waitText(state.status);
  return (
    <div class="game-notices" role="log" aria-label="Notices">
      {wait && <p class="game-panel game-wait">{wait}</p>}
      {state.notices.map(({ id, text, announced }) => (
        <p key={id} class={announced ? "game-panel game-announced" : "game-panel"}>
          {announced && <b>Announcement: </b>}
          {text}
        </p>
      ))}
    </div>
  );
}

function waitText(status: Status): string | undefined {
  switch (status.is) {
    case "connecting":
      return "Entering the world…";
    case "travelling":
      return `Travelling to ${capital(status.zone)}…`;
    case "rejoining":
      return `The connection dropped. Rejoining${status.attempt > 1 ? ` (attempt ${status.attempt})` : ""}…`;
    case "leaving":
      return "Saving and leaving…";
    default:
      return undefined;
  }
}

export function Ended(props: { title: string; detail: string; onAgain?: () => void; onBack: () => void }) {
  const box = useRef<HTMLDivElement>(null);
  // Not a button: a key that was meant for the game would press it.
  useEffect(() => box.current?.focus(), []);
  return (
    <div class="game-veil">
      <div class="game-ended game-panel" role="alert" tabIndex={-1} ref={box}>
        <h2>{props.title}</h2>
        <p>{props.detail}</p>
        <div>
          {props.onAgain && <button type="button" onClick={props.onAgain}>Join again</button>}
          <button type="button" class="game-primary" onClick={props.onBack}>Back to the worlds</button>
        </div>
      </div>
    </div>
  );
}
