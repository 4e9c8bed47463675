// A small game server. A player sends their ticket, and then "dig" or "travel ZONE".
import { once } from "node:events";
import { bindAddress, codeOf, fromEnv, port, Server, type Visit } from "@worldtree/sdk/game";
import { WebSocketServer, type WebSocket } from "ws";

interface Miner {
  socket: WebSocket;
  gold: number;
}

const miners = new Map<Visit, Miner>();
let draining = false;

const server = await Server.connect(fromEnv(), {
  onEvict: (_, visit, reason) => dismiss(visit, { say: `evicted: ${reason}` }),
  onAnnounce: (_, { message }) => miners.forEach(({ socket }) => tell(socket, { say: message })),
  // These saves have no timeout: while the manager cannot store them, it extends the drain.
  onDrain: async (server) => {
    draining = true;
    await Promise.allSettled([...miners.keys()].map((visit) => dismiss(visit, { say: "the mine is closing" })));
    await saveHoles();
    await server.done("saved");
  },
});

const { zone } = server.start;
let newHoles = 0;

function tell(socket: WebSocket, message: object): void {
  socket.send(JSON.stringify(message));
}

/** Adds this instance's holes to the zone's. The record names who has added, so that a repeat counts once. */
async function saveHoles(): Promise<void> {
  for (;;) {
    const { revision, data } = await server.load("zone", zone);
    const saved = data.parse<{ holes: number; by: string[] }>() ?? { holes: 0, by: [] };
    if (saved.by.includes(server.start.instance_id)) return;
    try {
      const by = [...saved.by.slice(-20), server.start.instance_id];
      await server.save("zone", zone, revision, { holes: saved.holes + newHoles, by });
      return;
    } catch (error) {
      if (codeOf(error) !== "conflict") throw error;
    }
  }
}

/** Sends a player away, and ends their visit with their save. */
async function dismiss(visit: Visit, message: object): Promise<void> {
  const miner = miners.get(visit);
  if (!miner) return;
  miners.delete(visit);
  tell(miner.socket, message);
  miner.socket.close();
  await server.leave(visit, { data: { gold: miner.gold } });
}

async function act(visit: Visit, command: string): Promise<void> {
  const miner = miners.get(visit);
  if (!miner) return;
  const [verb, destination = ""] = command.split(" ");
  if (verb === "dig") {
    const gold = ++miner.gold;
    newHoles++;
    await server.savePlayer(visit, { data: { gold } });
    tell(miner.socket, { say: `you have ${gold} gold` });
  } else if (verb === "travel") {
    // Every dig has been saved, so the next zone gets all of the gold.
    const { tickets, connection } = await server.travel([visit], { zone: destination });
    await dismiss(visit, { ticket: tickets[visit.player], url: connection.url });
  }
}

async function welcome(socket: WebSocket, ticket: string): Promise<void> {
  // Who the player is comes from the manager, never from the client.
  const visit = await server.admit(ticket);
  const miner = { socket, gold: visit.data.parse<{ gold: number }>()?.gold ?? 0 };
  const lost = (): void => {
    if (miners.delete(visit)) server.dropped(visit, { data: { gold: miner.gold } }).catch(console.error);
  };
  miners.set(visit, miner);
  if (draining) return dismiss(visit, { say: "the mine is closing" });
  if (socket.readyState !== socket.OPEN) return lost();
  socket.on("close", lost);
  socket.on("message", (command) =>
    act(visit, String(command)).catch((error: Error) => tell(socket, { say: error.message })),
  );
  tell(socket, { say: `${visit.player} is in the ${zone} with ${miner.gold} gold` });
}

const listener = new WebSocketServer({ host: bindAddress(), port: port("game"), maxPayload: 1024 });
listener.on("connection", (socket) => {
  socket.on("error", console.error);
  socket.once("message", (ticket) =>
    welcome(socket, String(ticket)).catch((error: Error) => {
      tell(socket, { say: error.message });
      socket.close();
    }),
  );
});
await once(listener, "listening");
server.ready();

await server.over;
process.exit();
