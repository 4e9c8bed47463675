import { pace } from "./actions";
import { drawScene, type Camera, type Figure } from "./draw";
import { chunkTiles, drawChunk } from "./ground";
import { paletteOf } from "./palette";
import { same, type Avatar, type Tile } from "./protocol";
import type { Pen } from "./shapes";
import type { Scene, State } from "./state";

/** Tiles by which the camera may pass the map's edge, so that the HUD hides none of the map. */
const overshoot = 4;

/** Shows the state on a canvas. It asks for a frame only when something has changed or is moving. */
export class View {
  private readonly pen: Pen;
  private readonly dark = document.createElement("canvas").getContext("2d") as Pen;
  private readonly reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
  private camera: Camera = { left: 0, top: 0, scale: 1, ratio: 1 };
  private scene?: Scene;
  private chunks = new Map<string, HTMLCanvasElement>();
  private figures = new Map<string, Figure>();
  private frame = 0;
  /** The time of the last frame, while something moves. */
  private last?: number;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly state: State,
    private readonly signal: AbortSignal,
  ) {
    this.pen = canvas.getContext("2d") as Pen;
    const requestFrame = (): void => this.requestFrame();
    const unwatch = state.watch(requestFrame);
    const sizes = new ResizeObserver(requestFrame);
    sizes.observe(canvas);
    document.addEventListener("visibilitychange", requestFrame, { signal });
    this.watchRatio();
    signal.addEventListener("abort", () => {
      unwatch();
      sizes.disconnect();
      cancelAnimationFrame(this.frame);
    });
  }

  tileAt({ offsetX, offsetY }: MouseEvent): Tile {
    const { left, top, scale, ratio } = this.camera;
    return { x: Math.floor((offsetX * ratio + left) / scale), y: Math.floor((offsetY * ratio + top) / scale) };
  }

  /** A window that moves to another screen keeps its size but not its pixels. */
  private watchRatio(): void {
    const changed = (): void => {
      this.watchRatio();
      this.requestFrame();
    };
    const ratio = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
    ratio.addEventListener("change", changed, { once: true, signal: this.signal });
  }

  private requestFrame(): void {
    if (!this.frame && !document.hidden) this.frame = requestAnimationFrame((now) => this.draw(now));
  }

  private draw(now: number): void {
    this.frame = 0;
    const { scene } = this.state;
    if (!scene) return;
    if (scene !== this.scene) {
      this.scene = scene;
      this.chunks.clear();
      this.figures.clear();
    }
    const elapsed = this.reducedMotion.matches ? Infinity : now - (this.last ?? now - 16);
    const avatars = [...scene.others.values(), scene.you];
    const figures = avatars.map((avatar) => glide(this.figures.get(avatar.player), avatar, elapsed));
    this.figures = new Map(figures.map((figure) => [figure.avatar.player, figure]));
    this.aim(scene, figures.at(-1) ?? scene.you);
    this.drawGround(scene);
    drawScene(this.pen, this.dark, this.camera, this.state, scene, figures);

    const moving = figures.some((figure) => !same(figure, figure.avatar));
    this.last = moving ? now : undefined;
    if (moving) this.requestFrame();
  }

  /** Keeps tiles and the camera on whole pixels, so that nothing blurs or shimmers. */
  private aim({ map }: Scene, focus: Tile): void {
    const { canvas } = this;
    const ratio = devicePixelRatio;
    const [width, height] = [Math.round(canvas.clientWidth * ratio), Math.round(canvas.clientHeight * ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const scale = Math.round(Math.max(38 * ratio, Math.max(width, height) / 26));
    if (scale !== this.camera.scale) this.chunks.clear();
    const follow = (at: number, tiles: number, pixels: number): number => {
      const most = (tiles + overshoot) * scale - pixels;
      return Math.round(Math.max(-overshoot * scale, Math.min((at + 0.5) * scale - pixels / 2, most)));
    };
    this.camera = { left: follow(focus.x, map.width, width), top: follow(focus.y, map.height, height), scale, ratio };
  }

  /** Keeps only the chunks in sight. */
  private drawGround(scene: Scene): void {
    const { left, top, scale } = this.camera;
    const side = chunkTiles * scale;
    const shown = new Map<string, HTMLCanvasElement>();
    for (let y = Math.floor(top / side); y * side < top + this.canvas.height; y++) {
      for (let x = Math.floor(left / side); x * side < left + this.canvas.width; x++) {
        const key = `${x},${y}`;
        const chunk =
          this.chunks.get(key) ?? drawChunk(scene.map, paletteOf(scene), x * chunkTiles, y * chunkTiles, scale);
        shown.set(key, chunk);
        this.pen.drawImage(chunk, x * side - left, y * side - top);
      }
    }
    this.chunks = shown;
  }
}

/** Moves a figure towards its avatar at walking pace, or faster if it has fallen behind. */
function glide(from: Figure | undefined, avatar: Avatar, elapsed: number): Figure {
  const [dx, dy] = [avatar.x - (from ?? avatar).x, avatar.y - (from ?? avatar).y];
  const distance = Math.hypot(dx, dy);
  const reach = (elapsed / pace) * Math.max(0.95, distance / 1.5);
  if (!from || reach >= distance) return { x: avatar.x, y: avatar.y, avatar, look: from?.look ?? 0, stride: 0 };
  const [x, y] = [from.x + (dx * reach) / distance, from.y + (dy * reach) / distance];
  return { x, y, avatar, look: Math.sign(dx), stride: Math.sin((Math.abs(dx) > Math.abs(dy) ? x : y) * Math.PI) };
}
