// The messages of the demo game, as docs/demo.md describes them.

export interface Tile {
  x: number;
  y: number;
}

export interface Avatar extends Tile {
  player: string;
  name: string;
}

export interface Thing extends Tile {
  kind: string;
}

export interface Gate extends Tile {
  zone: string;
  kind: "area" | "dungeon";
  map: string;
}

export interface Terrain {
  name: string;
  width: number;
  height: number;
  rows: string[];
}

/** How many a character has of each kind of item. */
export type Bag = Record<string, number>;

/** A trade with a player, as the one who offers it sees it. */
export interface Trade {
  player: string;
  give?: Bag;
  take?: Bag;
}

export interface Said {
  name?: string;
  world?: string;
  text: string;
}

export interface Welcome {
  type: "welcome";
  you: Avatar;
  zone: string;
  kind: Gate["kind"];
  channel: string;
  map: Terrain;
  gates?: Gate[];
  players?: Avatar[];
  things?: Thing[];
  /** These are for a realm. */
  bag?: Bag;
  proxy?: string;
  came_from?: string;
}

export type Request =
  | { type: "join"; ticket: string; name: string }
  | { type: "walk"; id: number; dx: number; dy: number }
  | { type: "place"; kind: string; x: number; y: number }
  | { type: "remove"; x: number; y: number }
  | { type: "travel"; zone?: string; proxy?: string; password?: string }
  | { type: "say"; text: string }
  | ({ type: "offer" | "accept" } & Trade)
  | { type: "bye" };

export type Message =
  | Welcome
  | { type: "walked"; you: Avatar }
  | { type: "players"; players?: Avatar[]; left?: string[] }
  | { type: "things"; things?: Thing[]; removed?: Tile[] }
  | { type: "waiting"; zone?: string }
  | { type: "travel"; zone: string; url: string; ticket: string }
  | ({ type: "said" } & Said)
  | ({ type: "offered"; name: string } & Trade)
  | { type: "traded"; name: string; bag: Bag }
  | { type: "notice"; text: string }
  | { type: "closing" | "evicted"; reason?: string }
  | { type: "error"; id?: number; zone?: string; proxy?: string; code: string; detail: string }
  | { type: "placed" | "removed" | "done" | "bye" };

const grounds = { ".": "grass", ",": "sand", "~": "water", "#": "rock" } as const;

type Ground = (typeof grounds)[keyof typeof grounds];

/** What a tile is made of. Beyond the map there is only rock. */
export function ground(map: Terrain, x: number, y: number): Ground {
  return grounds[map.rows[y]?.[x] as keyof typeof grounds] ?? "rock";
}

/** Whether a tile can be walked and built on. */
export function isOpen(map: Terrain, { x, y }: Tile): boolean {
  const kind = ground(map, x, y);
  return kind === "grass" || kind === "sand";
}

export const keyOf = ({ x, y }: Tile): string => `${x},${y}`;

export const same = (a: Tile, b: Tile): boolean => a.x === b.x && a.y === b.y;

/** Cuts a name down to what the game accepts. */
export const fitName = (name: string): string => [...name.replace(/\p{Cc}/gu, "").trim()].slice(0, 32).join("");
