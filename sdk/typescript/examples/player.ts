// A player at a terminal. Type: list, party, party CODE, join WORLD, dig, travel ZONE.
// A page would use the same calls, with its own WebSocket in place of that from ws.
import { createInterface } from "node:readline";
import { Client, type Party } from "@worldtree/sdk/client";
import { WebSocket } from "ws";

const manager = new Client(process.env.WORLDTREE_URL ?? "http://127.0.0.1:7400");
const client = manager.as(process.env.WORLDTREE_TOKEN ?? (await manager.guest()).token);
const { player } = await client.me();
let party: Party | null = null;
let game: WebSocket | undefined;
let spent = "";

const following = (): boolean => party !== null && party.leader !== player;

function play(url = "", ticket = ""): void {
  // An event may tell of one ticket twice, and a ticket works once.
  if (ticket === spent) return;
  spent = ticket;
  game?.close();
  const socket = (game = new WebSocket(url));
  socket.onopen = () => socket.send(ticket);
  socket.onerror = ({ message }) => console.log(message);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(String(data)) as { say?: string; url?: string; ticket?: string };
    if (message.ticket) play(message.url, message.ticket);
    else console.log(message.say);
  };
}

async function readParty(): Promise<void> {
  party = await client.party.get();
  console.log(`${player} is online`);
}

const watch = client.watch({
  onEvent(event) {
    if (event.type === "resync") readParty().catch(console.error);
    if (event.type === "party") {
      party = event.party ?? null;
      console.log(`party: ${party?.members.join(", ") ?? "none"}`);
    }
    // A member's ticket comes as an event when the leader joins.
    if (event.type === "ticket" && following()) play(event.connection?.url, event.ticket);
  },
});

async function run(line: string): Promise<void> {
  const [verb, name = ""] = line.trim().split(" ");
  if (verb === "list") {
    for await (const world of client.proxies()) console.log(`${world.code}: ${world.name}, ${world.state}`);
  } else if (verb === "party") {
    party = await (name ? client.party.join(name) : client.party.create());
    console.log(`the party's code is ${party.code}`);
  } else if (verb === "join") {
    const seat = await client.seat(name, { party: party?.leader === player }, {
      onProgress: ({ position, reason }) => console.log(`waiting: ${reason}, place ${position ?? "unknown"}`),
    });
    if (!following()) play(seat.connection.url, seat.ticket);
  } else if (game) game.send(line.trim());
  else console.log("join a world first");
}

for await (const line of createInterface({ input: process.stdin })) {
  await run(line).catch((error: Error) => console.log(error.message));
}
watch.close();
game?.close();
