import type { Connection } from "./connection";
import { canStep, findPath } from "./path";
import { isOpen, keyOf, same, type Gate, type Tile } from "./protocol";
import type { Scene, State } from "./state";

/** Milliseconds for a straight step. */
export const pace = 140;

export const kinds = ["tree", "flower", "fence", "house", "well", "lamp", "fire"] as const;

export type Kind = (typeof kinds)[number];

const maxTaps = 3;

/** What the player can do, whether by key, pointer or button. */
export class Actions {
  private path: Tile[] = [];
  /** Presses that came during a step, which would otherwise be lost. */
  private taps: Tile[] = [];
  private held?: Tile;
  private stepping?: ReturnType<typeof setTimeout>;
  private lastStepId = 0;
  private kind: string = kinds[0];

  constructor(
    private readonly state: State,
    private readonly connection: Connection,
  ) {}

  /** Keeps walking in a direction, or stops. */
  hold(direction?: Tile): void {
    this.held = direction;
  }

  tap(direction: Tile): void {
    this.path = [];
    if (this.taps.length < maxTaps) this.taps.push(direction);
    this.state.update({ goal: undefined });
    if (!this.stepping) this.next();
  }

  walkTo(goal: Tile): void {
    const scene = this.state.live;
    if (!scene) return;
    const path = findPath(scene, goal);
    if (!path) return this.state.notify("You cannot get there on foot.");
    this.path = path;
    this.taps = [];
    this.state.update({ goal });
    if (!this.stepping) this.next();
  }

  goThrough(gate: Gate): void {
    const scene = this.state.live;
    if (!scene) return;
    if (!same(scene.you, gate) && findPath(scene, gate)) return this.walkTo(gate);
    this.connection.send({ type: "travel", zone: gate.zone });
    this.state.update({ status: { is: "travelling", zone: gate.zone } });
  }

  choose(tool: string): void {
    if (tool !== "walk" && tool !== "remove") this.kind = tool;
    this.state.update({ tool });
  }

  /** Uses the chosen tool on a tile. A gate is always for walking through. */
  point(tile: Tile): void {
    const gate = this.state.live?.gateAt(tile);
    if (gate) this.goThrough(gate);
    else if (this.state.tool === "walk") this.walkTo(tile);
    else if (this.state.tool === "remove") this.remove(tile);
    else this.build(tile);
  }

  /** Builds the kind that was last chosen, by default where the player stands. */
  build(tile: Tile | undefined = this.state.live?.you): void {
    const scene = this.state.live;
    if (!scene || !tile) return;
    if (!isOpen(scene.map, tile) || scene.gateAt(tile)) return this.state.notify("Build on open ground.");
    this.connection.send({ type: "place", kind: this.kind, x: tile.x, y: tile.y });
  }

  remove(tile: Tile | undefined = this.state.live?.you): void {
    const scene = this.state.live;
    if (!scene || !tile) return;
    if (!scene.things.has(keyOf(tile))) return this.state.notify("There is nothing to remove there.");
    this.connection.send({ type: "remove", x: tile.x, y: tile.y });
  }

  private next(): void {
    this.stepping = undefined;
    const scene = this.state.live;
    const to = scene && this.nextTile(scene);
    if (scene && to) return this.step(scene, to);
    this.path = [];
    this.taps = [];
    if (this.state.goal) this.state.update({ goal: undefined });
  }

  private nextTile(scene: Scene): Tile | undefined {
    const { you } = scene;
    const direction = this.taps.shift() ?? this.held;
    if (!direction) {
      // A refused step or a new scene leaves the path behind.
      const to = this.state.goal && this.path.shift();
      return to && Math.hypot(to.x - you.x, to.y - you.y) < 2 ? to : undefined;
    }
    const [x, y] = [you.x + direction.x, you.y + direction.y];
    // A diagonal slides along what blocks it.
    const options = [{ x, y }, { x, y: you.y }, { x: you.x, y }];
    const to = options.find((tile) => !same(tile, you) && canStep(scene, you, tile));
    return to ?? (this.taps.length ? this.nextTile(scene) : undefined);
  }

  private step(scene: Scene, to: Tile): void {
    const [dx, dy] = [to.x - scene.you.x, to.y - scene.you.y];
    this.connection.send({ type: "walk", id: ++this.lastStepId, dx, dy });
    scene.you = { ...scene.you, ...to };
    const gate = scene.gateAt(to);
    this.state.update(gate && { status: { is: "travelling", zone: gate.zone } });
    this.stepping = setTimeout(() => this.next(), pace * Math.hypot(dx, dy));
  }
}
