import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, type Event, type Progress } from "@worldtree/sdk/client";
import { Server } from "@worldtree/sdk/game";
import { admin, eventually, nextAssignment, player, Relay, token, wake } from "./site.js";

test("a list reads on past empty pages, and stops if it does not move", async (t) => {
  const relay = await Relay.start(t);
  for (const name of ["Listed a", "Listed b", "Listed c"]) await admin.createProxy({ name, profile: "scripted" });
  const filter = { q: "listed", sort: "name" } as const;
  const { next_cursor } = await admin.proxyPage(filter, { limit: 1 });
  const empty = JSON.stringify({ items: [], next_cursor });
  relay.onCall = (response) => relay.calls.length === 1 && response.end(empty);
  const names = [];
  for await (const { name } of new Client(relay.url).proxies(filter)) names.push(name);
  assert.deepEqual(names, ["Listed b", "Listed c"]);
  relay.onCall = (response) => response.end(empty);
  await assert.rejects(new Client(relay.url).proxyPage(filter), /does not move on/);
});

test("a lost answer makes no second world, and an outage is tried four times", async (t) => {
  const relay = await Relay.start(t);
  const client = new Client(relay.url, { token: token("admin", "admin") });
  relay.onCall = async (response, pass) => relay.calls.length === 1 && (await pass()) && response.destroy();
  const { id } = await client.createProxy({ name: "Once", profile: "scripted" });
  assert.equal(relay.calls.length, 2);
  assert.deepEqual((await admin.proxyPage({ q: "once" })).items.map((world) => world.id), [id]);

  relay.onCall = (response) => response.writeHead(502).end("<html>");
  await assert.rejects(new Client(relay.url).seat(id), { code: "unreachable", status: 502 });
  assert.equal(relay.calls.length, 6, "a manager that never answered is not waited for");
  relay.onCall = (response) => response.writeHead(429, { "Retry-After": "60" }).end();
  await assert.rejects(client.me(), { code: "rate_limited", retryAfter: 60 });
  assert.equal(relay.calls.length, 7, "a long wait is for the caller to choose");
});

test("bad input is refused by name, before any call", async (t) => {
  const relay = await Relay.start(t);
  const client = new Client(relay.url, { token: token("ada") });
  for (const url of ["localhost:7400", "http://user:secret@localhost", "http://localhost?a"]) {
    assert.throws(() => new Client(url), { code: "invalid" });
  }
  assert.throws(() => new Client(relay.url, { tokn: "a" } as object), /"tokn"/);
  await assert.rejects(client.as("Bearer a.b.c").me(), /JWT alone/);
  await assert.rejects(client.party.kick(".."), { code: "invalid" });
  await assert.rejects(client.seat("mine", {}, { onprogress: 1 } as object), /"onprogress"/);
  await assert.rejects(client.fetch(new Request(`${admin.url}/v1/me`)), /only for URLs under/);
  assert.deepEqual(relay.calls, []);
  await assert.rejects(client.seat("nowhere"), { code: "not_found", status: 404 });
});

test("a wait for a seat heeds Retry-After, outlasts an outage, and gives up the place on an abort", async (t) => {
  const { world, enter } = await wake(t);
  await Promise.all([enter("ada"), enter("bob")]);
  const relay = await Relay.start(t);
  const times: number[] = [];
  relay.onCall = async (response, pass) => {
    const call = times.push(performance.now());
    if (call === 1) response.writeHead(202, { "Retry-After": "1" }).end(await (await pass()).text());
    if (call === 2) response.writeHead(503, { "Retry-After": "1" }).end('{"code":"unavailable","detail":"away"}');
    if (call === 3) response.destroy();
  };
  const abort = new AbortController();
  const heard: string[] = [];
  const onProgress = ({ reason, position }: Progress): void => {
    if (heard.push(`${reason} ${position}`) === 4) abort.abort(new Error("enough"));
  };
  const cyd = new Client(relay.url, { token: token("cyd") });
  await assert.rejects(cyd.seat(world.id, {}, { signal: abort.signal, onProgress, wait: 1 }), /enough/);
  assert.deepEqual(heard, ["full 1", "unavailable undefined", "unreachable undefined", "full 1"]);
  const [first = 0, second = 0, third = 0] = times;
  assert(second - first > 950 && third - second > 950, `the calls came at ${times.join(", ")}`);
  assert.equal((await player("dee").join(world.id)).position, 1, "the place was given up");
});

test("a quick seat makes a world and waits for its game", async (t) => {
  const heard: string[] = [];
  const seating = admin.as(token("eve"))
    .quickSeat({ profile: "quick" }, { onProgress: ({ reason }) => heard.push(reason) });
  const server = await Server.connect(await nextAssignment());
  t.after(() => server.close());
  await eventually("progress", () => heard.includes("starting"));
  server.ready();
  const seat = await seating;
  assert.equal(seat.proxy_id, server.start.proxy.id);
  assert.equal((await server.admit(seat.ticket ?? "")).player, "eve");
});

test("a party is made, joined, thinned and left", async () => {
  const [fay, gus] = [player("fay"), player("gus")];
  assert.equal(await fay.party.get(), null);
  const { code } = await fay.party.create();
  assert.deepEqual((await gus.party.join(code)).members, ["fay", "gus"]);
  await fay.party.kick("gus");
  assert.deepEqual((await admin.partyOf("fay").get())?.members, ["fay"]);
  await fay.party.leave();
  assert.equal(await fay.party.get(), null);
});

test("a refused token is renewed once for all who wait", async () => {
  let asked = 0;
  const client = admin.as(async () => token("hal", "player", asked++ ? 3600 : -3600));
  const answers = await Promise.all([client.me(), client.me(), client.me()]);
  assert.deepEqual(answers.map((me) => me.player), ["hal", "hal", "hal"]);
  assert.equal(asked, 2);
  await assert.rejects(admin.as(() => token("hal", "player", -3600)).me(), { code: "unauthenticated" });
  await assert.rejects(admin.as(() => Promise.reject(new Error("signed out"))).me(), /signed out/);
});

test("a watch renews its token, early or when refused, and redials", async (t) => {
  const relay = await Relay.start(t);
  const lives = [-3600, 2];
  // The manager never sees the short token, so only the SDK's own timer can bring the third.
  // A timer that fires a moment early sends the short one again, so tokens are counted, and not messages.
  const tokens = () => [...new Set(relay.of("auth").map((frame) => frame.token))];
  relay.up = (frame) => (frame.token === tokens()[1] ? { ...frame, token: token("ivy") } : frame);
  const client = new Client(relay.url, { token: () => token("ivy", "player", lives.shift()) });
  const events: Event[] = [];
  const online: boolean[] = [];
  const watch = client.watch({ onEvent: (event) => events.push(event), onOnline: (now) => online.push(now) });
  t.after(() => watch.close());
  await eventually("the third token", () => tokens().length >= 3);
  assert.equal(tokens().length, 3);
  assert.deepEqual(
    events.filter(({ type }) => type !== "proxy").slice(0, 2),
    [{ type: "hello", player: "ivy", role: "player" }, { type: "resync" }],
  );

  events.length = 0;
  relay.cut();
  await eventually("a resync", () => online.length === 3 && events.some(({ type }) => type === "resync"));
  assert.deepEqual(online, [true, false, true]);
  await client.party.create();
  await eventually("the player's own event", () => events.some(({ party }) => party?.leader === "ivy"));
});

test("a watch with no token, or a dead one, hears what anybody may", async (t) => {
  const heard = [undefined, token("jon", "player", -3600)].map((given) => {
    const events: Event[] = [];
    const watch = admin.as(given).watch({ onEvent: (event) => events.push(event) });
    t.after(() => watch.close());
    return events;
  });
  await eventually("both to connect", () => heard.every((events) => events.some(({ type }) => type === "resync")));
  assert.deepEqual(
    heard.map((events) => events.find(({ type }) => type === "error")?.code),
    [undefined, "unauthenticated"],
  );
  const { id } = await admin.createProxy({ name: "Heard of", profile: "scripted" });
  await eventually("the new world", () => heard.every((events) => events.some(({ proxy }) => proxy?.id === id)));
});

test("a watch that shows some worlds hears of no other, also after a redial", async (t) => {
  const relay = await Relay.start(t);
  const { id } = await admin.createProxy({ name: "Shown", profile: "scripted" });
  const events: Event[] = [];
  const watch = new Client(relay.url).watch({ onEvent: (event) => events.push(event) });
  t.after(() => watch.close());
  watch.show([id]);
  await eventually("the answer", () => events.some(({ type }) => type === "watching"));
  events.length = 0;
  relay.cut();
  await eventually("the second answer", () => events.some(({ type }) => type === "watching"));
  events.length = 0;
  await admin.createProxy({ name: "Not shown", profile: "scripted" });
  await admin.fetch(new Request(`${admin.url}/v1/proxies/${id}`, { method: "PATCH", body: '{"name":"Renamed"}',
    headers: { "Content-Type": "application/json" } }));
  await eventually("the new name", () => events.some(({ proxy }) => proxy?.name === "Renamed"));
  assert.deepEqual(events.filter(({ proxy }) => proxy && proxy.id !== id), []);
});
