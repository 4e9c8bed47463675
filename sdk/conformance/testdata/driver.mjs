// The TypeScript SDK's driver. driver_test.go has the protocol.
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { Client } from "../../typescript/dist/client/node.js";
import { fromEnv, Json, Server } from "../../typescript/dist/game/index.js";

const control = connect(Number(process.env.CONTROL_PORT), "127.0.0.1").setNoDelay();
const say = (...words) => control.write(`${words.join("\t")}\n`);
const visits = new Map();
let client, joining;

const server = await Server.connect(fromEnv(), {
  onEvict: (_, { player }, reason) => say("-", "evicted", player, reason),
  onDrain: () => say("-", "drain"),
  onChanged: (_, { key, revision }) => say("-", "changed", key, revision),
  onMessage: (_, { topic, data }) => say("-", "message", topic, data.text),
  onAnnounce: (_, { message }) => say("-", "announce", message),
  onSettings: (_, settings) => say("-", "settings", JSON.stringify(settings)),
  onCommand: (_, { line }) => say("-", "command", line),
  onRedial: () => say("-", "relinked"),
});
say("-", "start", server.start.zone);
server.ready();
server.over.then(() => control.end("-\tover\n", () => process.exit()));

const waiting = () => ({
  signal: (joining = new AbortController()).signal,
  onProgress: ({ position = 0, reason }) => say("-", "queued", position, reason),
});
const seat = ({ ticket, channel, connection }) => [ticket, channel, connection.ports.game];
const party = (p) => (p ? [p.code, ...p.members] : []);
const all = async (list, show) => {
  const shown = [];
  for await (const item of list) shown.push(show(item));
  return shown;
};
const calls = {
  sign_in: (url, token) => void (client = new Client(url, { token })),
  guest: async () => void (client = client.as((await client.guest()).token)),
  list: (q) => all(client.proxies({ q }), ({ code }) => code),
  join: (proxy, options) => client.seat(proxy, JSON.parse(options), waiting()).then(seat),
  quick_play: (profile) => client.quickSeat({ profile }, waiting()).then(seat),
  cancel: () => joining.abort({ code: "cancelled" }),
  create_party: () => client.party.create().then(party),
  get_party: () => client.party.get().then(party),
  join_party: (code) => client.party.join(code).then(party),
  leave_party: () => client.party.leave(),
  kick: (member) => client.party.kick(member),
  characters: (realm) => all(client.characters.list({ realm }), ({ name }) => name),
  create_character: async (realm, name) => [(await client.characters.create({ realm, name })).id],
  rename_character: async (id, name) => [(await client.characters.rename(id, name)).name],
  delete_character: (id) => client.characters.delete(id),

  admit: async (ticket) => {
    const visit = await server.admit(ticket);
    visits.set(visit.player, visit);
    return [visit.player, visit.character, visit.data.text];
  },
  save_player: (player, data) => server.savePlayer(visits.get(player), { data: new Json(data) }),
  leave: (player, data) => server.leave(visits.get(player), { data: new Json(data), summary: new Json(data) }),
  load: (key) => server.load("world", key).then(({ revision, data }) => [revision, data.text]),
  save: async (key, revision, data) => [await server.save("world", key, Number(revision), new Json(data))],
  load_bytes: (key) =>
    server.loadBytes("world", key).then(({ revision, bytes }) => [revision, Buffer.from(bytes).toString("hex")]),
  save_bytes: async (key, revision, hex) =>
    [await server.saveBytes("world", key, Number(revision), Buffer.from(hex, "hex"))],
  commit: (player, key, revision, data) => server.commit([
    { visit: visits.get(player), data: new Json(data) },
    { scope: "world", key, revision: Number(revision), data: new Json(data) },
  ]),
  subscribe: (topic) => server.subscribe("realm", topic),
  unsubscribe: (topic) => server.unsubscribe("realm", topic),
  publish: (topic, data) => server.publish("realm", topic, new Json(data)),
  travel: async (player, proxy) => [(await server.travel([visits.get(player)], { proxy })).tickets[player]],
  joinable: (value) => server.setJoinable(value === "true"),
  done: () => server.done(),
};

createInterface({ input: control }).on("line", async (line) => {
  const [id, name, ...args] = line.split("\t");
  try {
    say(id, "ok", ...((await calls[name](...args)) ?? []));
  } catch (error) {
    say(id, error.code ?? error);
  }
});
