// Clients of npm's that call a gateway at IP:PORT, and print what they get:
//   dial.js gamedig IP:PORT TYPE
//   dial.js list IP:PORT HOST_NAME
//   dial.js login IP:PORT HOST_NAME PLAYER
import net from "node:net";

const [mode, address, name, username] = process.argv.slice(2);
const [host, portText] = address.split(":");
const port = Number(portText);

function finish(result) {
  console.log(JSON.stringify(result));
  process.exit(0);
}

if (mode === "gamedig") {
  const { GameDig } = await import("gamedig");
  const options = { givenPortOnly: true, requestRules: true, socketTimeout: 30_000, attemptTimeout: 60_000 };
  finish(await GameDig.query({ type: name, host, port, ...options }));
} else {
  const { default: minecraft } = await import("minecraft-protocol");
  // The name goes into the handshake, and is never looked up.
  const connect = (client) => client.setSocket(net.connect(port, host));
  const options = { host: name, port, connect, version: "1.12.2" };
  if (mode === "list") {
    minecraft.ping({ ...options, noPongTimeout: 60_000 }, (error, status) => finish(status ?? error.message));
  } else {
    const client = minecraft.createClient({ ...options, username, profilesFolder: false });
    client.on("chat", ({ message }) => console.log(JSON.parse(message).text));
    client.on("disconnect", ({ reason }) => console.log(`refused: ${JSON.parse(reason).text}`));
    client.on("error", () => {});
    client.on("end", () => finish("ended"));
  }
}
