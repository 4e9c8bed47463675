// A game on loopback: server.js PROTOCOL PORT [RCON_PORT PASSWORD]. Its players come from client.js.
import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";
import { serveA2S } from "./a2s.js";
import { serveRCON } from "./rcon.js";

const [protocol, portText, rconPort, password] = process.argv.slice(2);
const host = "127.0.0.1";
const port = Number(portText);
const players = new Map();

function join(name, connection, player) {
  players.set(name, player);
  console.log(`joined ${name}`);
  player.tell("welcome");
  connection.on("error", () => {});
  connection.once("end", () => {
    players.delete(name);
    console.log(`left ${name}`);
  });
}

// Where only the query is a real protocol, a player is a TCP connection that sends a name.
async function acceptPlayers() {
  const server = net.createServer(async (socket) => {
    const [name] = await once(createInterface(socket), "line");
    join(name, socket, { tell: (text) => socket.write(`${text}\n`), kick: () => socket.end() });
  });
  await once(server.listen(port, host), "listening");
}

const servers = {
  async minecraft() {
    const { default: minecraft } = await import("minecraft-protocol");
    const server = minecraft.createServer({
      host,
      port,
      version: "1.12.2",
      "online-mode": false,
      beforePing(status) {
        status.players.sample = [...players].map(([name, { id }]) => ({ name, id }));
      },
    });
    server.on("login", (client) =>
      join(client.username, client, {
        id: client.uuid,
        tell: (text) => client.write("chat", { message: JSON.stringify({ text }), position: 0 }),
        kick: () => client.end("kicked"),
      }),
    );
    await once(server, "listening");
  },
  async raknet() {
    // The package's main file would listen on every address.
    const { default: Listener } = await import("@jsprismarine/raknet/listener.js");
    await acceptPlayers();
    const listener = new Listener();
    listener.on("unconnectedPong", (status) => status.setOnlinePlayerCount(players.size));
    await listener.listen(host, port);
  },
  async a2s() {
    await acceptPlayers();
    await serveA2S(host, port, () => [...players.keys()]);
  },
};

function obey(line) {
  console.log(`console ${line}`);
  const [verb, ...words] = line.split(" ");
  const rest = words.join(" ");
  if (verb === "say") players.forEach((player) => player.tell(rest));
  if (verb === "kick") players.get(rest)?.kick();
  if (verb === "stop") process.exit(0);
  return verb === "echo" ? rest : "";
}

if (rconPort) await serveRCON(host, Number(rconPort), password, obey);
await servers[protocol]();
console.log("listening");
