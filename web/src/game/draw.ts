import { capital } from "../lib/format";
import { paletteOf } from "./palette";
import type { Avatar, Tile } from "./protocol";
import { at, box, glow, line, oval, type Pen } from "./shapes";
import { drawAvatar, drawGate, drawThing, gateColour } from "./sprites";
import type { Scene, State } from "./state";

/** An avatar on its way to where the game has it. */
export interface Figure extends Tile {
  avatar: Avatar;
  look: number;
  stride: number;
}

/** What is in sight: the pixel of the map at the top left, and the pixels of a tile and of a CSS pixel. */
export interface Camera {
  left: number;
  top: number;
  scale: number;
  ratio: number;
}

const lights = new Set(["lamp", "fire"]);

/** Draws all that stands on the ground. */
export function drawScene(pen: Pen, dark: Pen, camera: Camera, state: State, scene: Scene, figures: Figure[]): void {
  const { left, top, scale } = camera;
  const { width, height } = pen.canvas;
  const inSight = ({ x, y }: Tile): boolean =>
    Math.abs((x + 0.5) * scale - left - width / 2) < width / 2 + 4 * scale &&
    Math.abs((y + 0.5) * scale - top - height / 2) < height / 2 + 4 * scale;
  const things = [...scene.things.values()].filter(inSight);
  const gates = scene.gates.filter(inSight);
  const people = figures.filter(inSight);
  const { leaves } = paletteOf(scene);

  pen.setTransform(scale, 0, 0, scale, scale / 2 - left, scale / 2 - top);
  if (state.goal) oval(pen, "#ffffff80", state.goal.x, state.goal.y + 0.2, 0.3, 0.16);
  const sprites = [
    ...things.map((tile) => ({ tile, draw: () => drawThing(pen, tile.kind, leaves) })),
    ...gates.map((tile) => ({ tile, draw: () => drawGate(pen, tile) })),
    ...people.map((tile) => ({ tile, draw: () => drawAvatar(pen, tile.avatar.player, tile.look, tile.stride) })),
  ];
  // A figure is in front of the tile that it is stepping onto.
  const depth = (tile: Tile): number => Math.ceil(tile.y);
  for (const { tile, draw } of sprites.sort((a, b) => depth(a.tile) - depth(b.tile))) at(pen, tile.x, tile.y, draw);
  if (scene.dungeon) drawDark(pen, dark, people, [...gates, ...things.filter((thing) => lights.has(thing.kind))]);
  if (state.hover && state.live) drawCursor(pen, state.hover, state.tool, leaves);

  pen.resetTransform();
  for (const gate of gates) label(pen, camera, gate, 1.15, capital(gate.zone), "#171a2be6", gateColour(gate));
  for (const figure of people) {
    const you = figure.avatar.player === scene.you.player;
    label(pen, camera, figure, 0.8, figure.avatar.name, you ? "#ffffff" : "#171a2bb3", you ? "#171a2b" : "#ffffff");
  }
}

/** Covers the scene with darkness, but for what people and lights reach. It is soft, so a small canvas will do. */
function drawDark(pen: Pen, dark: Pen, people: Tile[], lamps: Tile[]): void {
  const shrink = 8;
  const { width, height } = pen.canvas;
  dark.canvas.width = Math.ceil(width / shrink);
  dark.canvas.height = Math.ceil(height / shrink);
  dark.fillStyle = "#090714d9";
  dark.fillRect(0, 0, width, height);
  dark.setTransform(new DOMMatrix().scale(1 / shrink).multiply(pen.getTransform()));
  dark.globalCompositeOperation = "destination-out";
  for (const { x, y } of people) glow(dark, "#000000", x, y, 7, "ff");
  for (const { x, y } of lamps) glow(dark, "#000000", x, y, 3.5, "ee");
  pen.save();
  pen.resetTransform();
  pen.drawImage(dark.canvas, 0, 0, dark.canvas.width * shrink, dark.canvas.height * shrink);
  pen.restore();
}

function drawCursor(pen: Pen, tile: Tile, tool: string, leaves: string): void {
  at(pen, tile.x, tile.y, () => {
    box(pen, tool === "remove" ? "#ff4d4d55" : "#ffffff38", -0.5, -0.5, 1, 1, 0.18);
    pen.globalAlpha = 0.65;
    if (tool === "remove") line(pen, "#ffffff", 0.09, "M-.2 -.2L.2 .2M.2 -.2L-.2 .2");
    else if (tool !== "walk") drawThing(pen, tool, leaves);
  });
}

/** Writes in pixels, since text that is scaled up from a tile comes out uneven. */
function label(pen: Pen, camera: Camera, tile: Tile, above: number, words: string, paper: string, ink: string): void {
  const { left, top, scale, ratio } = camera;
  const letters = [...words];
  const text = letters.length > 18 ? `${letters.slice(0, 17).join("")}…` : words;
  const [x, y] = [Math.round((tile.x + 0.5) * scale - left), Math.round((tile.y + 0.5 - above) * scale - top)];
  pen.font = `600 ${12 * ratio}px system-ui, sans-serif`;
  pen.textAlign = "center";
  const width = pen.measureText(text).width + 14 * ratio;
  box(pen, paper, x - width / 2, y - 10 * ratio, width, 20 * ratio, 10 * ratio);
  pen.fillStyle = ink;
  pen.fillText(text, x, y + 4 * ratio);
}
