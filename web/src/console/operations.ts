import { api, ok, type Collection, type Instance, type Proxy } from "../lib/api";
import { count } from "../lib/format";
import { kickUnticketed } from "../lib/unticketed";
import { isLive, readCollection, readInstance, readProxy } from "./live";
import { dateText } from "./parts";

/** Operation is a change that an operator confirms, and then watches to its end. */
export interface Operation {
  title: string;
  verb: string;
  danger?: boolean;
  /** Whether it takes a reason for the audit log. */
  reasoned?: boolean;
  /** Reads whom it would hit right now. */
  assess: (signal: AbortSignal) => Promise<Impact>;
  start: (reason?: string) => Promise<Follow>;
}

/** Impact is what an operation would do, or why it cannot be done. */
export interface Impact {
  players: number;
  text: string;
  blocked?: boolean;
}

/** Follow reads how far a started operation has come. */
export type Follow = (signal: AbortSignal) => Promise<Progress>;

/** Progress is how far an operation has come. */
export interface Progress {
  done: boolean;
  text: string;
  /** From 0 to 1, where that is known. */
  share?: number;
  undo?: Operation;
}

/** archive stops a collection. */
export function archive(proxy: Proxy, id: string): Operation {
  const next = proxy.always_on && !proxy.closed ? "The world is always on, so a new collection starts at once." : "The next join starts a new collection.";
  return {
    title: `Archive ${proxy.name}?`,
    verb: "Archive",
    danger: true,
    reasoned: true,
    async assess(signal) {
      const { players, state, instances } = await readCollection(id, signal);
      if (state === "archived") return { players, blocked: true, text: "This collection has been archived already." };
      return { players, text: `${count((instances ?? []).filter(isLive).length, "instance")} will save and stop, which disconnects whoever is playing. ${next}` };
    },
    async start(reason) {
      await ok(api.POST("/v1/collections/{id}/archive", { params: { path: { id } }, body: { reason } }));
      return stopping(id, "The collection is archived.");
    },
  };
}

/** drain stops one instance. */
export function drain({ id, channel }: Instance): Operation {
  return {
    title: `Drain ${channel}?`,
    verb: "Drain",
    danger: true,
    reasoned: true,
    async assess(signal) {
      const now = await readInstance(id, signal);
      if (!isLive(now)) return { players: 0, blocked: true, text: "This instance has ended already." };
      return { players: now.players, text: "The game will save and stop, and its players must join again. An area that is still needed gets a new instance." };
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
    reasoned: true,
    assess: () => Promise.resolve({ players: 1, text: "The game is asked to disconnect them. They may come back." }),
    async start(reason) {
      await kickUnticketed(id, name, reason);
      return finished("The game has been asked to disconnect them.");
    },
  };
}

/** setClosed closes a world to joins, or opens it. */
export function setClosed({ id, name }: Proxy, closed: boolean): Operation {
  return {
    title: `${closed ? "Close" : "Open"} ${name}?`,
    verb: closed ? "Close to joins" : "Open to joins",
    async assess(signal) {
      const text = closed ? "Those who are playing stay, but nobody can join or come back, and unused tickets are void." : "Those who are playing stay, and others can join again.";
      return { players: (await readProxy(id, signal)).players, text };
    },
    async start() {
      await ok(api.PATCH("/v1/proxies/{proxy}", { params: { path: { proxy: id } }, body: { closed } }));
      return finished(`The world is ${closed ? "closed" : "open"} to joins.`);
    },
  };
}

/** end ends a world for good. */
export function end({ id, name }: Proxy): Operation {
  return {
    title: `End ${name} for good?`,
    verb: "End world",
    danger: true,
    async assess(signal) {
      const text = "Its games will save and stop, and nobody can ever join again. Its history and its code stay. This cannot be undone.";
      return { players: (await readProxy(id, signal)).players, text };
    },
    async start() {
      const params = { path: { proxy: id } };
      await ok(api.DELETE("/v1/proxies/{proxy}", { params }));
      const [last] = (await ok(api.GET("/v1/proxies/{proxy}/collections", { params: { ...params, query: { limit: 1 } } }))).items;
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
      if (state === "sleeping") return { players, text: `The saves of the world, and of everybody who has played in it, will be ${when}. You can undo this.` };
      return { players, blocked: true, text: "Only a sleeping world can be restored. Close it to joins and archive it first." };
    },
    async start() {
      const done = await ok(api.POST("/v1/proxies/{proxy}/restore", { params: { path: { proxy: proxy.id } }, body: { collection_id: collection } }));
      return finished(`The saves are ${when}.`, rewind(proxy, done.undo_collection_id, "Undo the restore?", "as they were before the last restore"));
    },
  };
}

function withLoss(outcome: string, { saved, unsaved_reason }: Collection | Instance): string {
  return saved ? outcome : `${outcome} Not saved: ${unsaved_reason}`;
}

function finished(text: string, undo?: Operation): Follow {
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
    return { done: false, share: 1 - left / most, text: `Waiting for ${count(left, "instance")} to save, with ${count(players, "player")} left.` };
  };
}
