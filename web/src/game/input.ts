import { kinds, type Actions } from "./actions";
import { same, type Tile } from "./protocol";
import type { State } from "./state";
import type { View } from "./view";

/** The toolbar. A tool's key is its place in it, from 1. */
export const tools = ["walk", ...kinds, "remove"];

const [up, left, down, right] = [{ x: 0, y: -1 }, { x: -1, y: 0 }, { x: 0, y: 1 }, { x: 1, y: 0 }];

// By position, so that WASD lies the same on every layout.
const directions: Record<string, Tile | undefined> = {
  ArrowUp: up, ArrowLeft: left, ArrowDown: down, ArrowRight: right,
  KeyW: up, KeyA: left, KeyS: down, KeyD: right,
};

/** Turns keys into actions until the signal aborts. */
export function listenToKeys(canvas: HTMLCanvasElement, state: State, actions: Actions, signal: AbortSignal): void {
  const held = new Map<string, Tile>();

  function steer(): Tile | undefined {
    const sum = (axis: keyof Tile): number => Math.sign([...held.values()].reduce((total, d) => total + d[axis], 0));
    const [x, y] = [sum("x"), sum("y")];
    return x || y ? { x, y } : undefined;
  }

  function commandFor({ code, key, target }: KeyboardEvent): (() => void) | undefined {
    const tool = tools[Number(/^(?:Digit|Numpad)(\d)$/.exec(code)?.[1]) - 1];
    if (tool || key === "Escape") return () => actions.choose(tool ?? "walk");
    if (["x", "X", "Delete", "Backspace"].includes(key)) return () => actions.remove();
    if (key === "b" || key === "B") return () => actions.build();
    // On a button, these two press the button.
    if ((key === " " || key === "Enter") && (target === canvas || target === document.body)) {
      return () => (state.tool === "remove" ? actions.remove() : actions.build());
    }
    return undefined;
  }

  function press(event: KeyboardEvent): void {
    const { target } = event;
    const elsewhere = target instanceof Element && target.closest("input, textarea, select, dialog, .game-people");
    if (elsewhere || event.ctrlKey || event.metaKey || event.altKey || !state.live) return;
    const direction = directions[event.code];
    const command = commandFor(event);
    if (direction || command) event.preventDefault();
    if (event.repeat) return;
    if (!direction) return command?.();
    held.set(event.code, direction);
    actions.hold(steer());
    actions.tap(steer() ?? direction);
  }

  function release(code?: string): void {
    if (code) held.delete(code);
    else held.clear();
    actions.hold(steer());
  }

  // A dialog over the game keeps its keys.
  addEventListener("keydown", (event) => document.querySelector("dialog[open]") ?? press(event), { signal });
  addEventListener("keyup", (event) => release(event.code), { signal });
  addEventListener("blur", () => release(), { signal });
}

/** Turns clicks and taps into actions until the signal aborts. */
export function listenToPointer(
  canvas: HTMLCanvasElement, view: View, state: State, actions: Actions, signal: AbortSignal,
): void {
  function hover(event: PointerEvent): void {
    const tile = view.tileAt(event);
    if (event.pointerType !== "touch" && !(state.hover && same(state.hover, tile))) state.update({ hover: tile });
  }

  canvas.addEventListener("click", (event) => actions.point(view.tileAt(event)), { signal });
  canvas.addEventListener("pointermove", hover, { signal });
  canvas.addEventListener("pointerleave", () => state.update({ hover: undefined }), { signal });
}
