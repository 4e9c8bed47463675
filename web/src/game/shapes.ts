// Everything is drawn in tiles: a tile is 1 wide.

export type Pen = CanvasRenderingContext2D;
type Fill = Pen["fillStyle"];
type Radii = number | number[];

export function oval(pen: Pen, fill: Fill, x: number, y: number, rx: number, ry = rx): void {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, 0, 0, 2 * Math.PI);
  pen.fill();
}

export function box(pen: Pen, fill: Fill, x: number, y: number, w: number, h: number, radius: Radii = 0.03): void {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.roundRect(x, y, w, h, radius);
  pen.fill();
}

/** Fills an SVG path. */
export function shape(pen: Pen, fill: string, path: string): void {
  pen.fillStyle = fill;
  pen.fill(new Path2D(path));
}

/** Strokes an SVG path. */
export function line(pen: Pen, stroke: string, width: number, path: string): void {
  pen.strokeStyle = stroke;
  pen.lineWidth = width;
  pen.lineCap = pen.lineJoin = "round";
  pen.stroke(new Path2D(path));
}

/** A light that fades outwards. Its colour is #rrggbb. */
export function glow(pen: Pen, colour: string, x: number, y: number, radius: number, alpha = "88"): void {
  const fade = pen.createRadialGradient(x, y, radius / 5, x, y, radius);
  fade.addColorStop(0, colour + alpha);
  fade.addColorStop(1, `${colour}00`);
  oval(pen, fade, x, y, radius);
}

/** Draws with the origin moved. */
export function at(pen: Pen, x: number, y: number, draw: () => void): void {
  pen.save();
  pen.translate(x, y);
  draw();
  pen.restore();
}
