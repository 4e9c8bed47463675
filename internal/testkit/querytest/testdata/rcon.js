// An RCON server. As Minecraft's does, it hangs up unless each read is one whole packet, and splits answers,
// though at 1,000 characters.
import { once } from "node:events";
import net from "node:net";

function packet(id, type, body) {
  const data = Buffer.alloc(14 + Buffer.byteLength(body));
  [data.length - 4, id, type].forEach((number, i) => data.writeInt32LE(number, 4 * i));
  data.write(body, 12);
  return data;
}

export async function serveRCON(host, port, password, obey) {
  const server = net.createServer((socket) => {
    let signedIn = false;
    socket.on("error", () => {});
    socket.on("data", (data) => {
      if (data.readInt32LE(0) !== data.length - 4) return socket.destroy();
      const [id, type, body] = [data.readInt32LE(4), data.readInt32LE(8), data.toString("utf8", 12, data.length - 2)];
      if (type === 3) signedIn = body === password;
      if (type === 3 || !signedIn) return socket.write(packet(signedIn ? id : -1, 2, ""));
      for (const part of obey(body).match(/.{1,1000}/gs) ?? [""]) socket.write(packet(id, 0, part));
    });
  });
  await once(server.listen(port, host), "listening");
}
