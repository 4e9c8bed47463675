// A player of server.js: client.js PROTOCOL PORT NAME. It prints what it is told, and exits when it is disconnected.
import net from "node:net";

const [protocol, portText, username] = process.argv.slice(2);
const address = { host: "127.0.0.1", port: Number(portText) };

if (protocol === "minecraft") {
  const { default: minecraft } = await import("minecraft-protocol");
  const client = minecraft.createClient({ ...address, username, version: "1.12.2", profilesFolder: false });
  client.on("chat", ({ message }) => console.log(JSON.parse(message).text));
  client.on("end", () => process.exit(0));
} else {
  const socket = net.connect(address);
  socket.write(`${username}\n`);
  socket.pipe(process.stdout);
}
