import { noise, type Palette } from "./palette";
import { ground, type Terrain } from "./protocol";
import { at, line, oval, type Pen } from "./shapes";

/** Tiles along a side of a chunk. The ground is drawn once, a chunk at a time. */
export const chunkTiles = 8;

type Mask = (x: number, y: number) => boolean;
type Tiles = (readonly [x: number, y: number])[];

const corners = [[-1, -1], [1, -1], [1, 1], [-1, 1]] as const;
const round = 0.45;

/** Draws the chunk whose top left is the given tile, at `scale` pixels a tile. */
export function drawChunk(map: Terrain, palette: Palette, left: number, top: number, scale: number): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = chunkTiles * scale;
  const pen = canvas.getContext("2d", { alpha: false }) as Pen;
  pen.fillStyle = palette.grass;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);

  // Shores and cliffs reach in from the tiles around.
  const side = chunkTiles + 2;
  const tiles: Tiles = Array.from({ length: side * side }, (_, i) =>
    [left - 1 + (i % side), top - 1 + Math.floor(i / side)]);
  const is = (...kinds: string[]): Mask => (x, y) => kinds.includes(ground(map, x, y));
  const inner = (mask: Mask): Mask => (x, y) =>
    mask(x, y) && corners.every(([dx, dy]) => mask(x + dx, y) && mask(x, y + dy));
  const fill = (path: Path2D, colour: string, down = 0): void =>
    at(pen, 0, down, () => {
      pen.fillStyle = colour;
      pen.fill(path);
    });

  fill(blob(tiles, (x, y) => (x + y) % 2 === 0, 0), "#ffffff0b");
  fill(blob(tiles, is("sand", "water")), "#00000014", 0.06);
  fill(blob(tiles, is("sand", "water")), palette.sand);
  const water = blob(tiles, is("water"));
  pen.strokeStyle = "#ffffff80";
  pen.lineWidth = 0.18;
  pen.lineJoin = "round";
  pen.stroke(water);
  fill(water, palette.water);
  fill(blob(tiles, inner(is("water"))), "#0b3d911f");
  for (const [x, y] of tiles) decorate(pen, map, palette, x, y);

  const rock = blob(tiles, is("rock"));
  fill(rock, "#00000024", 0.16);
  fill(rock, palette.cliff);
  fill(rock, palette.rock, -0.32);
  fill(blob(tiles, inner(is("rock"))), "#ffffff14", -0.32);
  for (const [x, y] of tiles) {
    if (ground(map, x, y) !== "rock" || noise(x, y, 0) >= 0.3) continue;
    at(pen, x + 0.3, y + 0.2, () => line(pen, "#00000020", 0.05, "M0 0l.14 .1l.12 -.05l.14 .1"));
  }
  return canvas;
}

/** The outline of the masked tiles, with its outer and inner corners rounded. */
function blob(tiles: Tiles, mask: Mask, radius = round): Path2D {
  const path = new Path2D();
  for (const [x, y] of tiles) {
    if (mask(x, y)) {
      const exposed = corners.map(([dx, dy]) => !mask(x + dx, y) && !mask(x, y + dy));
      path.roundRect(x, y, 1, 1, exposed.map((open) => (open ? radius : 0)));
      continue;
    }
    for (const [dx, dy] of corners) {
      if (!radius || !mask(x + dx, y) || !mask(x, y + dy) || !mask(x + dx, y + dy)) continue;
      const [cx, cy] = [x + (dx + 1) / 2, y + (dy + 1) / 2];
      path.moveTo(cx, cy);
      path.lineTo(cx - dx * radius, cy);
      path.quadraticCurveTo(cx, cy, cx, cy - dy * radius);
      path.closePath();
    }
  }
  return path;
}

function decorate(pen: Pen, map: Terrain, palette: Palette, x: number, y: number): void {
  const luck = noise(x, y, 0);
  const kind = ground(map, x, y);
  at(pen, x + 0.25 + noise(x, y, 1) / 2, y + 0.25 + noise(x, y, 2) / 2, () => {
    if (kind === "water" && luck < 0.3) {
      line(pen, "#ffffff70", 0.045, "M-.18 0q.09 -.09 .18 0t.18 0");
    } else if (kind === "sand" && luck < 0.4) {
      oval(pen, "#0000001a", 0, 0, 0.05, 0.035);
      oval(pen, "#00000014", 0.15, 0.08, 0.03);
    } else if (kind === "grass" && luck < 0.26) {
      line(pen, "#0a3a1a2b", 0.04, "M-.07 0l-.05 -.11M0 0v-.16M.07 0l.05 -.11");
    } else if (kind === "grass" && luck < 0.35) {
      const bloom = palette.blooms[Math.floor(noise(x, y, 3) * palette.blooms.length)] ?? "#fff";
      oval(pen, bloom, 0, 0, 0.05);
      oval(pen, bloom, 0.16, 0.1, 0.035);
      oval(pen, bloom, -0.07, 0.17, 0.03);
    }
  });
}
