// A game that knows only the official Agones SDK. A player connects over TCP and sends their name.
import { appendFileSync } from "node:fs";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import AgonesSDK from "@google-cloud/agones-sdk";

const sdk = new AgonesSDK();
await sdk.connect();
setInterval(() => sdk.health(() => {}), 1000);
sdk.watchGameServer(({ objectMeta, status }) => {
  const annotations = Object.fromEntries(objectMeta.annotationsMap);
  console.log("state", status.state, annotations.MAP ?? "", Object.keys(annotations).join());
});

async function hear(line) {
  if (line === "shutdown") return sdk.shutdown();
  appendFileSync(`${process.env.WORLDTREE_FOLDER}/visitors`, `${line}\n`);
  await sdk.beta.appendListValue("players", line);
  return sdk.beta.incrementCounter("players", 1);
}

createServer((player) => createInterface(player).on("line", hear))
  .listen(Number(process.env.PORT_GAME), process.env.WORLDTREE_BIND, () => sdk.ready());
