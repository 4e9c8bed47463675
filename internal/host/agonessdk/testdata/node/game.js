// A game that uses the official Agones SDK, and prints what it sees as one JSON object a line.
import { once } from "node:events";
import AgonesSDK from "@google-cloud/agones-sdk";

const sdk = new AgonesSDK();
const say = (fact) => console.log(JSON.stringify(fact));
const refusal = (call) => call.then(() => "accepted", (error) => error.code);

const states = [];
let changed = () => {};
let latest;

async function until(state) {
  while (latest?.status.state !== state) {
    await new Promise((resolve) => (changed = resolve));
  }
  return latest;
}

await sdk.connect();
const health = setInterval(() => sdk.health(() => {}), 50);
sdk.watchGameServer((server) => {
  latest = server;
  if (states.at(-1) !== server.status.state) states.push(server.status.state);
  changed();
});
await until("Scheduled");

await sdk.ready();
await sdk.reserve(1);
await until("Reserved");
await until("Ready");
say({ spare: true });

const { objectMeta, spec, status } = await until("Allocated");
say({
  name: objectMeta.name,
  map: Object.fromEntries(objectMeta.annotationsMap).MAP,
  address: status.address,
  addresses: status.addressesList,
  ports: status.portsList,
  health: spec.health,
});

await sdk.setLabel("mode", "raid");
await sdk.setAnnotation("note", "a b/c");
await sdk.beta.setCounterCapacity("rooms", 10);
await sdk.beta.setCounterCount("rooms", 2);
await sdk.beta.incrementCounter("rooms", 3);
await sdk.beta.decrementCounter("rooms", 1);
await sdk.beta.appendListValue("players", "a");
await sdk.beta.appendListValue("players", "b");
await sdk.beta.setListCapacity("players", 5);
await sdk.beta.deleteListValue("players", "a");
const server = await sdk.getGameServer();
say({
  labels: Object.fromEntries(server.objectMeta.labelsMap),
  note: Object.fromEntries(server.objectMeta.annotationsMap)["agones.dev/sdk-note"],
  counters: Object.fromEntries(server.status.countersMap),
  lists: Object.fromEntries(server.status.listsMap),
  count: await sdk.beta.getCounterCount("rooms"),
  values: await sdk.beta.getListValues("players"),
  badLabel: await refusal(sdk.setLabel("mode", "a b")),
  overflow: await refusal(sdk.beta.incrementCounter("rooms", 100)),
});

await once(process.stdin.resume(), "end");
clearInterval(health);
await sdk.shutdown();
await until("Shutdown");
say({ states });
sdk.close();
