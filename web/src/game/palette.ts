import type { Scene } from "./state";

export interface Palette {
  grass: string;
  sand: string;
  water: string;
  rock: string;
  cliff: string;
  leaves: string;
  blooms: string[];
}

const meadow: Palette = {
  grass: "#86c566", sand: "#ecdca6", water: "#58b7dd", rock: "#a9b0b4", cliff: "#757e88",
  leaves: "#35924f", blooms: ["#fff", "#ffe27a", "#ffb3cf"],
};

const areas: Record<string, Palette | undefined> = {
  meadow,
  forest: {
    grass: "#529a5c", sand: "#b9a578", water: "#3b8fa6", rock: "#84948b", cliff: "#55655f",
    leaves: "#1f6a45", blooms: ["#f2705e", "#e9f5c9"],
  },
  hills: {
    grass: "#b3c466", sand: "#e6cd96", water: "#5fadc9", rock: "#c0a98c", cliff: "#8b735a",
    leaves: "#dd8735", blooms: ["#b58ae6", "#fff"],
  },
  tundra: {
    grass: "#e6eff4", sand: "#c3d3df", water: "#76b4dc", rock: "#9fb0c3", cliff: "#6a7c95",
    leaves: "#4a8b86", blooms: ["#a8cdee"],
  },
  dunes: {
    grass: "#e8c57f", sand: "#f6e3b4", water: "#3fbfc0", rock: "#d38e62", cliff: "#a05e40",
    leaves: "#6d9c48", blooms: ["#e5735c", "#8fae5a"],
  },
};

const dungeon: Palette = {
  grass: "#5b5470", sand: "#766a80", water: "#2f8fa3", rock: "#37324b", cliff: "#221f33",
  leaves: "#58a08f", blooms: ["#7ef0e0", "#c9a2ff"],
};

/** A map that has no palette of its own borrows one, always the same. */
export function paletteOf(scene: Scene): Palette {
  if (scene.dungeon) return dungeon;
  const all = new Map(Object.entries(areas));
  return all.get(scene.map.name.toLowerCase()) ?? [...all.values()][hash(scene.map.name) % all.size] ?? meadow;
}

/** A player's colour, which is the same on every screen. */
export const colourOf = (id: string, lightness = 60): string => `hsl(${hash(id) % 360} 78% ${lightness}%)`;

function hash(text: string): number {
  let sum = 2166136261;
  for (const char of text) sum = Math.imul(sum ^ char.charCodeAt(0), 16777619);
  return Math.imul(sum ^ (sum >>> 15), 2246822519) >>> 8;
}

/** A fixed number from 0 to 1 for a tile. */
export const noise = (x: number, y: number, salt: number): number => hash(`${salt} ${x} ${y}`) / 2 ** 24;
