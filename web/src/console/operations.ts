import { api, get, ok, type Collection, type Instance, type Proxy } from "../lib/api";
import { count } from "../lib/format";
import { kickUnticketed } from "../lib/unticketed";
import { isLive, readCollection, readInstance, readProxy } from "./live";
import { dateText } from "./parts";

/** Operation is a change that an operator confirms, and then watches to its end. */
export interface Operation {
  title: string;
  verb: string;
  danger?: boolean;
  takesReason?: boolean;
  /** It needs a message for players, which `start` gets in place of a reason. */
  takesMessage?: boolean;
  /** Reads whom it would affect right now. */
  assess: (signal: AbortSignal) => Promise<Impact>;
  start: (reason?: string) => Promise<Follow>;
}

/** Impact is what an operation would do, or why it cannot be done. */
interface Impact {
  players: number;
  text: string;
  blocked?: boolean;
}

/** Follow reads how far a started operation has come. */
export type Follow = (signal: AbortSignal) => Promise<Progress>;

export interface Progress {
  done: boolean;
  text: string;
  /** From 0 to 1, where that is known. */
  share?: number;
  undo?: Operation;
}

export function archive(proxy: Proxy, id: string): Operation {
  const next = proxy.always_on && !proxy.closed
    ? "The world is always on, so a new collection starts at once."
    : "The next join starts a new collection.";
  return {
    title: `Archive ${proxy.name}?`,
    verb: "Archive",
    danger: true,
    takesReason: true,
    async assess(signal) {
      const { players, state, instances } = await readCollection(id, signal);
      if (state === "archived") return { players, blocked: true, text: "This collection has been archived already." };
      const live = count((instances ?? []).filter(isLive).length, "instance");
      return { players, text: `${live} will save and stop, which disconnects whoever is playing. ${next}` };
    },
    async start(reason) {
      await ok(api.POST("/v1/collections/{id}/archive", { params: { path: { id } }, body: { reason } }));
      return stopping(id, "The collection is archived.");
    },
  };
}

export function drain({ id, channel }: Instance): Operation {
  return {
    title: `Drain ${channel}?`,
    verb: "Drain",
    danger: true,
    takesReason: true,
    async assess(signal) {
      const now = await readInstance(id, signal);
      if (!isLive(now)) return { players: 0, blocked: true, text: "This instance has ended already." };
      const text = "The game will save and stop, and its players must join again. " +
        "An area that is still needed gets a new instance.";
      return { players: now.players, text };
    },
    async start(reason) {
      await ok(api.POST("/v1/instances/{id}/drain", { params: { path: { id } }, body: { reason } }));
      return async (signal) => {
        const now = await readInstance(id, signal);
        if (isLive(now)) return { done: false, text: `The game is saving, with ${count(now.players, "player")} left.` };
        const outcome = now.state === "failed" ? `${channel} failed: ${now.reason}` : `${channel} has stopped.`;
        return { done: true, text: withLoss(outcome, now) };
      };
    },
  };
}

/** kick has a game disconnect a player without a ticket. */
export function kick({ id }: Proxy, name: string): Operation {
  return {
    title: `Kick ${name}?`,
    verb: "Kick",
    danger: true,
    takesReason: true,
    assess: () => Promise.resolve({ players: 1, text: "The game is asked to disconnect them. They may come back." }),
    async start(reason) {
      await kickUnticketed(id, name, reason);
      return finished("The game has been asked to disconnect them.");
    },
  };
}

export function setClosed({ id, name }: Proxy, closed: boolean): Operation {
  return {
    title: `${closed ? "Close" : "Open"} ${name}?`,
    verb: closed ? "Close to joins" : "Open to joins",
    async assess(signal) {
      const text = closed
        ? "Those who are playing stay, but nobody can join or come back, and unused tickets are void."
        : "Those who are playing stay, and others can join again.";
      return { players: (await readProxy(id, signal)).players, text };
    },
    async start() {
      await ok(api.PATCH("/v1/proxies/{proxy}", { params: { path: { proxy: id } }, body: { closed } }));
      return finished(`The world is ${closed ? "closed" : "open"} to joins.`);
    },
  };
}

export function end({ id, name }: Proxy): Operation {
  return {
    title: `End ${name} for good?`,
    verb: "End world",
    danger: true,
    async assess(signal) {
      const text = "Its games will save and stop, and nobody can ever join again. " +
        "Its history and its code stay. This cannot be undone.";
      return { players: (await readProxy(id, signal)).players, text };
    },
    async start() {
      const path = { proxy: id };
      await ok(api.DELETE("/v1/proxies/{proxy}", { params: { path } }));
      const [last] = (await get("/v1/proxies/{proxy}/collections", { path, query: { limit: 1 } })).items;
      return last ? stopping(last.id, "The world has ended.") : finished("The world has ended.");
    },
  };
}

/** restore puts a world's saves back to the end of a collection. */
export function restore(proxy: Proxy, to: Collection): Operation {
  return rewind(proxy, to.id, `Restore ${proxy.name}?`, `as they were on ${dateText(to.archived_at ?? to.started_at)}`);
}

function rewind(proxy: Proxy, collection: string, title: string, when: string): Operation {
  return {
    title,
    verb: "Restore",
    danger: true,
    async assess(signal) {
      const { players, state } = await readProxy(proxy.id, signal);
      const blocked = state !== "sleeping";
      const text = blocked
        ? "Only a sleeping world can be restored. Close it to joins and archive it first."
        : `The saves of the world, and of everybody who has played in it, will be ${when}. You can undo this.`;
      return { players, blocked, text };
    },
    async start() {
      const request = { params: { path: { proxy: proxy.id } }, body: { collection_id: collection } };
      const { undo_collection_id } = await ok(api.POST("/v1/proxies/{proxy}/restore", request));
      const undo = rewind(proxy, undo_collection_id, "Undo the restore?", "as they were before the last restore");
      return finished(`The saves are ${when}.`, undo);
    },
  };
}

function withLoss(outcome: string, { saved, unsaved_reason }: Collection | Instance): string {
  return saved ? outcome : `${outcome} Not saved: ${unsaved_reason}`;
}

export function finished(text: string, undo?: Operation): Follow {
  return () => Promise.resolve({ done: true, text, undo });
}

function stopping(id: string, outcome: string): Follow {
  let most = 0;
  return async (signal) => {
    const now = await readCollection(id, signal);
    const { state, players, instances } = now;
    if (state === "archived") return { done: true, text: withLoss(outcome, now) };
    const left = (instances ?? []).filter(isLive).length;
    if (left === 0) return { done: false, text: "The games have ended. Their containers are stopping." };
    most = Math.max(most, left);
    const text = `Waiting for ${count(left, "instance")} to save, with ${count(players, "player")} left.`;
    return { done: false, share: 1 - left / most, text };
  };
}
