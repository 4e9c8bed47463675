// A whole game server, with nothing but an HTTP client. A player sends a ticket as a line, and digs with each further one.
import { createServer } from "node:net";
import { createInterface } from "node:readline";

const { WORLDTREE_LOCAL_URL: api, WORLDTREE_BIND: bind, PORT_GAME: port } = process.env;
const players = new Map(); // by connection

async function call(path, body) {
  const response = await fetch(`${api}/${path}`, body && { method: "POST", body: JSON.stringify(body) });
  return response.json(); // a refusal has a code
}

async function play(socket) {
  let visit;
  for await (const line of createInterface({ input: socket })) {
    if (visit) {
      socket.write(`gold ${++visit.data.gold}\n`);
      continue;
    }
    visit = await call("admit", { ticket: line });
    if (visit.code) return;
    visit.data ??= { gold: 0 };
    players.get(socket).visit = visit;
    socket.write(`welcome ${visit.player}\n`);
  }
  if (visit) await call("leave", { player: visit.player, visit: visit.visit, data: visit.data });
}

const server = createServer((socket) => {
  const player = { end: () => socket.push(null) };
  players.set(socket.on("error", player.end), player);
  player.gone = play(socket).finally(() => players.delete(socket.destroy()));
});

for (let after = 0; ; ) {
  const { items, next } = await call(`messages?after=${after}&wait=10s`);
  after = next;
  for (const m of items) {
    if (m.type === "start") server.listen(Number(port), bind || undefined, () => call("ready", {}));
    if (m.type === "over") process.exit();
    if (m.type === "drain") server.close();
    const leaving = [...players.values()].filter(({ visit }) =>
      m.type === "drain" || (m.type === "evict" && visit?.player === m.player && visit.visit === m.visit));
    leaving.forEach(({ end }) => end());
    if (m.type === "drain") Promise.allSettled(leaving.map(({ gone }) => gone)).then(() => call("done", {}));
  }
}
