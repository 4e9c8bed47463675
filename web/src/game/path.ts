import { isOpen, keyOf, same, type Tile } from "./protocol";
import type { Scene } from "./state";

// Straight steps come first, so that a path does not zigzag.
const steps = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]] as const;

/** Whether a step lands on open ground without cutting a corner. */
export function canStep({ map }: Scene, from: Tile, to: Tile): boolean {
  return isOpen(map, to) && isOpen(map, { x: from.x, y: to.y }) && isOpen(map, { x: to.x, y: from.y });
}

/** The fewest steps to a tile, around any gate on the way. */
export function findPath(scene: Scene, goal: Tile): Tile[] | undefined {
  const cameFrom = new Map<string, Tile | undefined>([[keyOf(scene.you), undefined]]);
  const gates = new Set(scene.gates.map(keyOf));
  const queue: Tile[] = [scene.you];
  for (const from of queue) {
    if (same(from, goal)) {
      const path: Tile[] = [];
      for (let at: Tile | undefined = from; at; at = cameFrom.get(keyOf(at))) path.push(at);
      return path.reverse().slice(1);
    }
    for (const [dx, dy] of steps) {
      const to = { x: from.x + dx, y: from.y + dy };
      if (cameFrom.has(keyOf(to)) || !canStep(scene, from, to) || (gates.has(keyOf(to)) && !same(to, goal))) continue;
      cameFrom.set(keyOf(to), from);
      queue.push(to);
    }
  }
  return undefined;
}
