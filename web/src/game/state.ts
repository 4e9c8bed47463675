import { sentence } from "../lib/format";
import { keyOf, same } from "./protocol";
import type { Avatar, Bag, Gate, Message, Said, Terrain, Thing, Tile, Trade, Welcome } from "./protocol";

export type Status =
  | { is: "playing" | "connecting" | "leaving" }
  | { is: "travelling"; zone: string }
  | { is: "rejoining"; attempt: number }
  | { is: "ended"; title: string; detail: string; final: boolean };

interface Notice {
  id: number;
  text: string;
  announced: boolean;
}

/** One visit to one zone. */
export class Scene {
  readonly zone: string;
  readonly channel: string;
  readonly dungeon: boolean;
  readonly map: Terrain;
  readonly gates: Gate[];
  readonly others: Map<string, Avatar>;
  readonly things: Map<string, Thing>;
  /** These are for a realm. */
  readonly proxy?: string;
  readonly cameFrom?: string;
  bag?: Bag;
  /** The newest that the player has been made. */
  offer?: Trade & { name: string };
  /** Runs ahead of the server, so that a step shows at once. */
  you: Avatar;
  /** Where the server last had you. */
  confirmed: Avatar;

  constructor(welcome: Welcome) {
    this.zone = welcome.zone;
    this.channel = welcome.channel;
    this.dungeon = welcome.kind === "dungeon";
    this.map = welcome.map;
    this.gates = welcome.gates ?? [];
    this.others = new Map(welcome.players?.map((avatar) => [avatar.player, avatar]));
    this.things = new Map(welcome.things?.map((thing) => [keyOf(thing), thing]));
    this.proxy = welcome.proxy;
    this.cameFrom = welcome.came_from;
    this.bag = welcome.bag;
    this.you = this.confirmed = welcome.you;
  }

  gateAt(tile: Tile): Gate | undefined {
    return this.gates.find((gate) => same(gate, tile));
  }

  apply(message: Message): void {
    switch (message.type) {
      case "walked":
        this.confirmed = message.you;
        break;
      case "players":
        message.players?.forEach((avatar) => this.others.set(avatar.player, avatar));
        message.left?.forEach((player) => this.others.delete(player));
        this.others.delete(this.you.player);
        break;
      case "things":
        message.removed?.forEach((tile) => this.things.delete(keyOf(tile)));
        message.things?.forEach((thing) => this.things.set(keyOf(thing), thing));
        break;
      case "offered":
        this.offer = message;
        break;
      case "traded":
        this.bag = message.bag;
        break;
      case "error":
        // Only steps carry an id.
        if (message.id) this.you = this.confirmed;
    }
  }
}

const maxNotices = 3;
const maxChat = 50;
const refusals: Record<string, string> = {
  password_required: "That world needs a password.",
  wrong_password: "That is the wrong password.",
};

/** All that the canvas and the HUD show. */
export class State {
  status: Status = { is: "connecting" };
  scene?: Scene;
  notices: Notice[] = [];
  chat: (Said & { id: number })[] = [];
  /** "walk", "remove", or the kind of thing to build. */
  tool = "walk";
  hover?: Tile;
  goal?: Tile;

  private readonly watchers = new Set<() => void>();
  private lastNoticeId = 0;

  /** The scene, while the player may act in it. */
  get live(): Scene | undefined {
    return this.status.is === "playing" ? this.scene : undefined;
  }

  watch(watcher: () => void): () => void {
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }

  update(change: Partial<Pick<State, "status" | "scene" | "notices" | "chat" | "tool" | "hover" | "goal">> = {}): void {
    Object.assign(this, change);
    this.watchers.forEach((watcher) => watcher());
  }

  notify(text: string, announced = false): void {
    const notice = { id: ++this.lastNoticeId, text, announced };
    this.update({ notices: [...this.notices.filter((old) => old.text !== text), notice].slice(-maxNotices) });
    setTimeout(() => this.update({ notices: this.notices.filter((n) => n !== notice) }), announced ? 20_000 : 5_000);
  }

  /** Takes in what the game says about its world. */
  apply(message: Message): void {
    this.scene?.apply(message);
    switch (message.type) {
      case "welcome":
        return this.update({ scene: new Scene(message), status: { is: "playing" }, goal: undefined, hover: undefined });
      case "waiting":
        return this.update(message.zone ? { status: { is: "travelling", zone: message.zone } } : {});
      case "said":
        return this.update({ chat: [...this.chat, { ...message, id: ++this.lastNoticeId }].slice(-maxChat) });
      case "traded":
        return this.notify(`You have traded with ${message.name}.`);
      case "notice":
        return this.notify(message.text, true);
      case "error":
        if (this.status.is === "travelling" && (message.zone || message.proxy || message.id)) {
          this.status = { is: "playing" };
        }
        return this.notify(refusals[message.code] ?? sentence(message.detail));
      default:
        this.update();
    }
  }
}
