import assert from "node:assert/strict";
import { test } from "node:test";
import { fromEnv, Json, port, Server, type Changed } from "@worldtree/sdk/game";
import { admin, eventually, nextAssignment, post, wake } from "./site.js";

const exact = String.raw`{"id":18446744073709551615,"data":1.50,"say":"<\"data\":}, é \\"}`;

test("saves come back as they were sent, up to the limit", async (t) => {
  const { world, server, enter } = await wake(t);
  assert.deepEqual(server.start.proxy.data.parse({ bigint: true }), { seed: 2n ** 63n + 1n });
  assert.equal((await server.load("world", "main")).data.parse(), null);
  assert.equal(await server.save("world", "main", 0, new Json(exact)), 1);
  assert.equal((await server.load("world", "main")).data.text, exact);
  assert.equal((await admin.save(world.id, "world", "main")).data.text, exact);
  await assert.rejects(server.save("world", "main", 0, new Json(exact)), { code: "conflict" });

  await server.leave(await enter("ada"), { data: new Json(exact), position: { x: 2n ** 60n + 1n } });
  const back = await enter("ada");
  assert.deepEqual([back.data.text, back.position.text], [exact, '{"x":1152921504606846977}']);

  const largest = "x".repeat((8 << 20) - 2);
  await server.save("world", "large", 0, largest);
  assert((await server.load("world", "large")).data.parse() === largest);
  await assert.rejects(server.leave(back, { data: `${largest}x` }), { code: "too_large" });
  await assert.rejects(server.leave(back, { gold: 1 } as object), /"gold"/);
  await server.savePlayer(back, { data: 1 });
  await assert.rejects(server.admit("no such ticket"), { code: "bad_ticket" });
});

test("a redial brings the roster and ready, and repeats what had no answer", async (t) => {
  let redials = 0;
  const { world, relay, server, enter } = await wake(t, { onRedial: () => redials++ });
  const ada = await enter("ada");
  relay.lose("saved");
  assert.equal(
    await server.save("world", "main", 0, new Json('{ "a": 1 }')), 1,
    "a conflict with its own first attempt is a success",
  );
  relay.lose("left");
  await server.leave(ada, { data: { gold: 3 } });
  const roster = [{ player: "ada", visit: ada.visit }];
  assert.deepEqual(relay.of("hello").map(({ players }) => players), [[], roster, roster]);
  assert.equal(relay.of("ready").length, 3);
  assert.equal((await admin.save(world.id, "player", "ada")).data.text, '{"gold":3}');
  await eventually("both redials to be told", () => redials === 2);
  server.setJoinable(false);
  await eventually("a roster without her", () =>
    relay.of("heartbeat").some(({ players, joinable }) => !joinable && String(players) === ""));
});

test("a visit's saves and leave keep their order through a refusal, and done waits for them", async (t) => {
  const { world, relay, server, enter } = await wake(t);
  const ada = await enter("ada");
  relay.up = (frame, socket) => {
    if (frame.type !== "save" || relay.of("save").length > 1) return frame;
    return void socket.send(JSON.stringify({ type: "error", id: frame.id, code: "unavailable", detail: "away" }));
  };
  const data = { gold: 0 };
  const calls = [server.savePlayer, server.savePlayer, server.leave].map((call) => {
    data.gold++;
    return call.call(server, ada, { data });
  });
  await Promise.all([server.done(), ...calls, server.over]);
  const order = relay.sent.filter(({ type }) => ["save", "leave", "done"].includes(type))
    .map(({ type, data }) => `${type} ${JSON.stringify(data)}`);
  assert.deepEqual(order, [
    'save {"gold":1}', 'save {"gold":1}', 'save {"gold":2}', 'leave {"gold":3}', "done undefined",
  ]);
  assert.equal((await admin.save(world.id, "player", "ada")).data.text, '{"gold":3}');
  await assert.rejects(server.load("world", "main"), { code: "instance_over" });
});

test("an abort drops a save that waits for the link, but not a leave", async (t) => {
  let down = false;
  const { world, relay, server, enter } = await wake(t, { warn: () => (down = true) });
  const ada = await enter("ada");
  relay.refusing = 503;
  relay.cut();
  await eventually("the link to be down", () => down);
  const signal = AbortSignal.timeout(20);
  const calls = [server.savePlayer(ada, { data: 1 }, { signal }), server.leave(ada, { data: 2 }, { signal })];
  await Promise.all(calls.map((call) => assert.rejects(call, { name: "TimeoutError" })));
  relay.refusing = 0;
  await eventually("the leave's save", async () => (await admin.save(world.id, "player", "ada")).data.text === "2");
  assert.deepEqual(relay.of("save"), []);
  await assert.rejects(server.savePlayer(ada, { data: 3 }), { code: "stale_visit" });
});

test("a refused dial is repeated only after its Retry-After", async (t) => {
  const times: number[] = [];
  const { relay } = await wake(t, { warn: (text) => text.includes("429") && times.push(performance.now()) });
  relay.refusing = 429;
  relay.cut();
  await eventually("two refusals", () => times.length >= 2);
  const [first = 0, second = 0] = times;
  assert(second - first > 950, `the dials came at ${times.join(", ")}`);
});

test("a proxy's 401 or 410 ends no game", async (t) => {
  const { relay, server, assignment } = await wake(t);
  server.close();
  const answers: [number, string][] = [[410, '{"code":"gone"}'], [401, '{"code":"unauthenticated"}'], [0, ""]];
  const answerNext = (): void => void ([relay.refusing, relay.refusalBody] = answers.shift() ?? [0, ""]);
  answerNext();
  (await Server.connect(assignment, { warn: answerNext })).close();
  assert.deepEqual(answers, []);
});

test("a last save is repeated past the drain's seconds", async (t) => {
  let saved: Promise<number> | undefined;
  const { relay } = await wake(t, { onDrain: (server) => (saved = server.save("world", "main", 0, "last")) });
  const until = performance.now() + 1200;
  relay.up = (frame, socket) => {
    if (frame.type !== "save" || performance.now() > until) return frame;
    return void socket.send(JSON.stringify({ type: "error", id: frame.id, code: "unavailable", detail: "read-only" }));
  };
  relay.say({ type: "drain", reason: "idle", seconds: 1 });
  await eventually("the drain", () => saved !== undefined);
  assert.equal(await saved, 1);
  assert(performance.now() > until);
});

test("three unanswered heartbeats end a link", async (t) => {
  const warnings: string[] = [];
  const { relay } = await wake(t, { warn: (text) => warnings.push(text) });
  relay.down = (frame) => {
    if (frame.type === "start") return { ...frame, heartbeat_seconds: 0.05 };
    return frame.type === "heartbeat" ? undefined : frame;
  };
  relay.cut();
  await eventually("a third link", () => relay.of("hello").length >= 3);
  assert.match(warnings[1] ?? "", /three heartbeats went unanswered/);
});

test("each notice reaches the game once, and after a drain the instance is over", async (t) => {
  const heard: string[] = [];
  const told: unknown[] = [];
  const { world, relay, server, assignment, enter } = await wake(t, {
    onEvict: (_, visit, reason) => heard.push(`${visit.player} ${reason}`),
    onAnnounce: (_, { message }) => heard.push(message),
    onSettings: (_, settings) => told.push(settings),
    onCommand: (_, { line }) => told.push(line),
    onDrain: () => heard.push("drain"),
  });
  const ada = await enter("ada");
  relay.say({ type: "settings", settings: { pvp: true } });
  relay.say({ type: "settings", settings: { pvp: true } });
  relay.say({ type: "command", line: "rain", from: "olga" });
  await eventually("the command", () => told.includes("rain"));
  assert.deepEqual(told, [{ pvp: true }, "rain"]);
  await post(`/v1/proxies/${world.id}/announce`, { message: "hello" });
  await eventually("the announcement", () => heard.length === 1);
  const kicked = post(`/v1/proxies/${world.id}/players/ada/kick`, { reason: "rude" });
  await eventually("the eviction", () => heard.length === 2);
  relay.say({ type: "evict", player: "ada", visit: ada.visit, reason: "again" });
  relay.say({ type: "evict", player: "ghost", visit: 99, reason: "never seen" });
  await eventually("the leave of a visit that the game never saw", () =>
    relay.of("leave").some(({ player }) => player === "ghost"));
  await Promise.allSettled([server.leave(ada), kicked]);

  await post(`/v1/collections/${server.start.collection_id}/archive`);
  await eventually("the drain", () => heard.length === 3);
  relay.cut();
  await server.load("world", "main");
  await server.done("saved");
  await server.over;
  assert.deepEqual(heard, ["hello", "ada kicked: rude", "drain"]);
  await assert.rejects(Server.connect(assignment), { code: "instance_over" });
  await assert.rejects(Server.connect({ ...assignment, JWT_TOKEN: "a.b.c" }), { code: "unauthenticated" });
});

test("a traveller's two games hear of each other's saves, one at a time", async (t) => {
  const changes: Changed[] = [];
  let release: (value?: unknown) => void = () => undefined;
  const held = new Promise((resolve) => (release = resolve));
  const { relay, server, enter } = await wake(t, { onChanged: (_, changed) => changes.push(changed) && held });
  const ada = await enter("ada");
  await assert.rejects(server.travel([ada], { zone: "nowhere" }), { code: "invalid" });
  const trip = server.travel([ada], { zone: "far", position: { x: 7 } });
  const far = await Server.connect(await nextAssignment());
  t.after(() => far.close());
  far.ready();
  const { tickets } = await trip;
  await server.leave(ada);
  assert.equal((await far.admit(tickets.ada ?? "")).position.text, '{"x":7}');

  await far.save("world", "boss", 0, "awake");
  await eventually("the first change", () => changes.length === 1);
  for (const revision of [2, 4, 3]) relay.say({ type: "changed", scope: "world", key: "boss", revision });
  await server.load("world", "boss");
  release();
  await eventually("the folded change", () => changes.length >= 2);
  assert.deepEqual(changes, [1, 4].map((revision) => ({ scope: "world", key: "boss", revision })));
});

test("a repeated assign is told once, and a callback's failure is a warning", async (t) => {
  const warnings: string[] = [];
  const { relay } = await wake(t, {
    warn: (text) => warnings.push(text),
    onAssign: (_, { SESSION_ID }) => Promise.reject(SESSION_ID),
  });
  for (const SESSION_ID of ["a", "a", "b"]) relay.say({ type: "assign", SESSION_ID });
  await eventually("two warnings", () => warnings.length >= 2);
  assert.deepEqual(warnings, ["onAssign failed: a", "onAssign failed: b"]);
});

test("a game that was not started by worldtree is told so", () => {
  assert.throws(fromEnv, /JWT_TOKEN is not set/);
  assert.throws(() => port("voice-chat"), /PORT_VOICE_CHAT is not set/);
});
