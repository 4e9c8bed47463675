// An A2S server that challenges every request. A player whose name starts with "bot" is a bot.
import dgram from "node:dgram";
import { once } from "node:events";

const challenge = Buffer.from([0x0a, 0x00, 0x5c, 0xeb]);
const text = (value) => Buffer.from(`${value}\0`);
const packet = (type, ...parts) =>
  Buffer.concat([[255, 255, 255, 255], type, ...parts].map((part) => Buffer.from(part)));

function answer(request, names) {
  if (!request.subarray(-4).equals(challenge)) return packet("A", challenge);
  if (request.toString("latin1", 4, 5) === "U") {
    return packet("D", [names.length], ...names.flatMap((name) => [[0], text(name), Buffer.alloc(8)]));
  }
  const bots = names.filter((name) => name.startsWith("bot")).length;
  const strings = ["A test", "forest", "test", "Test"].map(text);
  return packet("I", [17], ...strings, [0, 0, names.length, 16, bots], "dl", [0, 0], text("1.0"), [0]);
}

export async function serveA2S(host, port, names) {
  const socket = dgram.createSocket("udp4");
  socket.on("message", (request, from) => socket.send(answer(request, names()), from.port, from.address));
  await once(socket.bind(port, host), "listening");
}
