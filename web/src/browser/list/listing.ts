import type { Proxy } from "../../lib/api";
import { before, matches, type Filters } from "./filters";

/** Listing is the rows that have been read so far. */
export interface Listing {
  worlds: Proxy[];
  cursor?: string;
  /** Whether reading again would give other rows, or another order. */
  stale: boolean;
}

/** Changes holds each changed world by id, and null for one that has left the public list. */
export type Changes = Map<string, Proxy | null>;

/** withPage adds a page. A world whose count fell between two pages is in both, and is kept once. */
export function withPage(list: Listing, page: Proxy[], cursor: string | undefined): Listing {
  const known = new Set(list.worlds.map((world) => world.id));
  return { ...list, worlds: list.worlds.concat(page.filter((world) => !known.has(world.id))), cursor };
}

/** withChanges updates rows where they stand and adds new ones at the end, so that none ever moves. */
export function withChanges(list: Listing, changes: Changes, f: Filters, player: string | undefined): Listing {
  const unseen = new Map(changes);
  const worlds = list.worlds.map((old) =>
    unseen.delete(old.id) ? (changes.get(old.id) ?? { ...old, public: false }) : old,
  );
  const last = worlds.at(-1);
  let stale = list.stale;
  for (const world of unseen.values()) {
    // An event does not say whether the player has been in a world.
    if (!world || f.visited || !matches(world, f, player)) continue;
    if (!list.cursor) worlds.push(world);
    else if (last && before(world, last, f)) stale = true;
  }
  stale ||= worlds.some((world, i) => {
    if (!changes.has(world.id)) return false;
    const [above = world, below = world] = [worlds[i - 1], worlds[i + 1]];
    return !matches(world, f, player) || before(world, above, f) || before(below, world, f);
  });
  return { ...list, worlds, stale };
}
