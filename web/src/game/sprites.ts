// Each sprite is drawn about the middle of its tile.
import type { Kind } from "./actions";
import { colourOf } from "./palette";
import type { Gate } from "./protocol";
import { box, glow, line, oval, shape, type Pen } from "./shapes";

const wood = "#8a5a3b";

const shadow = (pen: Pen, width: number): void => oval(pen, "#00000030", 0, 0.36, width, 0.12);

const things: Record<Kind, (pen: Pen, leaves: string) => void> = {
  tree(pen, leaves) {
    shadow(pen, 0.4);
    box(pen, wood, -0.08, -0.1, 0.16, 0.48);
    oval(pen, leaves, -0.22, -0.14, 0.28);
    oval(pen, leaves, 0.22, -0.14, 0.28);
    oval(pen, leaves, 0, -0.42, 0.34);
    oval(pen, "#ffffff2e", -0.09, -0.5, 0.17, 0.14);
    oval(pen, "#ffffff1f", 0.24, -0.2, 0.12, 0.1);
  },
  flower(pen) {
    for (const [x, y, petals] of [[-0.22, 0, "#ff7aa8"], [0.22, 0.04, "#a98bff"], [0, -0.2, "#ffffff"]] as const) {
      line(pen, "#2f8148", 0.05, `M${x / 2} .34L${x} ${y}`);
      for (let i = 0; i < 5; i++) {
        oval(pen, petals, x + Math.sin(i * 1.257) * 0.09, y - Math.cos(i * 1.257) * 0.09, 0.07);
      }
      oval(pen, "#ffcf40", x, y, 0.055);
    }
  },
  fence(pen) {
    box(pen, "#00000022", -0.5, 0.3, 1, 0.1, 0);
    for (const y of [-0.04, 0.16]) box(pen, "#b98552", -0.5, y, 1, 0.09, 0);
    for (const x of [-0.32, 0.18]) box(pen, "#d9a86c", x, -0.2, 0.14, 0.56, [0.07, 0.07, 0, 0]);
  },
  house(pen) {
    shadow(pen, 0.56);
    box(pen, "#fbf0da", -0.43, -0.2, 0.86, 0.6);
    box(pen, "#8d8790", 0.2, -0.68, 0.14, 0.3);
    shape(pen, "#d9604c", "M-.58 -.12L0 -.74L.58 -.12z");
    shape(pen, "#00000020", "M0 -.12V-.74L.58 -.12z");
    box(pen, wood, -0.29, 0.04, 0.24, 0.36, [0.12, 0.12, 0, 0]);
    box(pen, "#6fbfe6", 0.08, 0.02, 0.22, 0.2);
  },
  well(pen) {
    shadow(pen, 0.42);
    box(pen, "#8f98a3", -0.34, 0.04, 0.68, 0.36, [0, 0, 0.16, 0.16]);
    oval(pen, "#c9cfd6", 0, 0.05, 0.34, 0.15);
    oval(pen, "#2f83b8", 0, 0.05, 0.24, 0.09);
    line(pen, wood, 0.07, "M-.29 .05V-.36M.29 .05V-.36");
    shape(pen, "#4d79b5", "M-.45 -.3L-.24 -.58H.24L.45 -.3z");
  },
  lamp(pen) {
    shadow(pen, 0.18);
    glow(pen, "#ffe9a0", 0, -0.4, 0.6, "aa");
    line(pen, "#4a5063", 0.07, "M0 .34V-.3M-.1 .35H.1");
    box(pen, "#ffe58a", -0.12, -0.54, 0.24, 0.27, 0.06);
    shape(pen, "#4a5063", "M-.19 -.52L0 -.7L.19 -.52z");
  },
  fire(pen) {
    glow(pen, "#ffb347", 0, 0.1, 0.75);
    line(pen, wood, 0.12, "M-.27 .34L.27 .2M.27 .34L-.27 .2");
    shape(pen, "#f4692e", "M0 -.42C.1 -.2 .26 -.12 .23 .06C.2 .3 -.2 .3 -.23 .06C-.25 -.12 -.04 -.2 0 -.42z");
    shape(pen, "#ffd54f", "M0 -.12C.2 .08 .12 .22 0 .22S-.2 .08 0 -.12z");
  },
};

/** Other clients may place any kind. One that has no sprite is a crate. */
export function drawThing(pen: Pen, kind: string, leaves: string): void {
  if (Object.hasOwn(things, kind)) return things[kind as Kind](pen, leaves);
  shadow(pen, 0.38);
  box(pen, colourOf(kind, 42), -0.3, -0.22, 0.6, 0.6, 0.06);
  line(pen, "#ffffff55", 0.05, "M-.22 -.14H.22V.3H-.22zL.22 .3");
}

export const gateColour = (gate: Gate): string => (gate.kind === "dungeon" ? "#c77dff" : "#5eead4");

export function drawGate(pen: Pen, gate: Gate): void {
  const colour = gateColour(gate);
  glow(pen, colour, 0, 0, 1.5, "bb");
  shadow(pen, 0.56);
  box(pen, "#565b73", -0.5, -0.8, 1, 1.2, [0.5, 0.5, 0.05, 0.05]);
  line(pen, "#ffffff38", 0.03,
    "M-.48 .08h.13M.48 .08h-.13M-.48 -.28h.13M.48 -.28h-.13M-.3 -.68l.08 .1M.3 -.68l-.08 .1");
  const light = pen.createLinearGradient(0, -0.64, 0, 0.4);
  light.addColorStop(0, colour);
  light.addColorStop(1, "#ffffff");
  box(pen, light, -0.34, -0.64, 0.68, 1.04, [0.34, 0.34, 0, 0]);
  const sparks = [[-0.14, -0.3], [0.12, -0.42], [0.17, -0.1], [-0.68, -0.4], [0.66, -0.62]] as const;
  for (const [x, y] of sparks) oval(pen, "#ffffffdd", x, y, 0.04);
}

/** An avatar looks to the left (-1), ahead (0) or to the right (1). Its stride runs from -1 to 1. */
export function drawAvatar(pen: Pen, player: string, look: number, stride: number): void {
  shadow(pen, 0.28);
  oval(pen, colourOf(player, 28), -0.12, 0.33 + stride * 0.05, 0.1, 0.07);
  oval(pen, colourOf(player, 28), 0.12, 0.33 - stride * 0.05, 0.1, 0.07);
  pen.translate(0, -Math.abs(stride) * 0.07);
  box(pen, colourOf(player, 28), -0.31, -0.45, 0.62, 0.77, [0.31, 0.31, 0.2, 0.2]);
  box(pen, colourOf(player), -0.27, -0.41, 0.54, 0.69, [0.27, 0.27, 0.17, 0.17]);
  pen.translate(look * 0.05, 0);
  oval(pen, "#fff3e2", 0, -0.12, 0.2, 0.165);
  oval(pen, "#2a2438", -0.08, -0.14, 0.03, 0.045);
  oval(pen, "#2a2438", 0.08, -0.14, 0.03, 0.045);
  line(pen, "#c2604f", 0.025, "M-.04 -.05q.04 .035 .08 0");
}
