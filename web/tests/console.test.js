import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { WebSocket } from "ws";
import { adminToken, rest, restart, shot, timeout, token, visit } from "./site.js";

const hostile = `<img src=x onerror="alert(1)">`;

/** Joins a world, and enters its game. */
async function play(t, player, world) {
  let seat;
  do seat = await rest(token(player), "POST", `/v1/proxies/${world}/join?wait=10s`, {});
  while (seat.status !== "ready");
  const game = new WebSocket(seat.connection.url);
  t.after(() => game.terminate());
  await once(game, "open");
  game.send(JSON.stringify({ type: "join", ticket: seat.ticket }));
  const [data] = await once(game, "message", { signal: AbortSignal.timeout(timeout) });
  assert.equal(JSON.parse(data).type, "welcome");
  return seat;
}

async function signedIn() {
  const page = await visit(`/admin#token=${adminToken}`);
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  return page;
}

const click = (within, role, name) => within.getByRole(role, { name, exact: true }).click();

/** Confirms the open dialog, and waits for the operation to end. */
async function confirm(page, verb, outcome) {
  const dialog = page.getByRole("dialog");
  await click(dialog, "button", verb);
  await dialog.getByText(outcome).waitFor();
}

test("only an admin's token signs in, and it stays out of the URL", async () => {
  const page = await signedIn();
  assert.equal(new URL(page.url()).hash, "#/");
  await page.reload();
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  await click(page, "button", "Sign out");
  await page.getByLabel("Admin token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);

  for (const [pasted, answer] of [
    ["swordfish", "That is not a token"],
    [token("ann"), "needs an admin's"],
    [token("old", "admin", -3600), "has expired"],
    [`Bearer ${adminToken} `, "Recent failures"],
  ]) {
    await page.getByLabel("Admin token").fill(pasted);
    await click(page, "button", "Sign in");
    await page.getByText(answer).waitFor();
  }
});

test("an admin finds a player, archives their world and restores it", async (t) => {
  const world = await rest(adminToken, "POST", "/v1/proxies", { name: hostile, profile: "sandbox", public: false });
  const page = await signedIn();
  const dialog = page.getByRole("dialog");
  await click(page, "link", "Worlds");
  await page.getByLabel("Name, code or id").fill("onerror");
  await page.getByRole("link", { name: "The Meadow" }).waitFor({ state: "detached" });
  await page.waitForURL(/q=onerror/);
  await click(page, "link", hostile);
  await page.getByText("This world is asleep").waitFor();

  const { channel } = await play(t, "ann", world.id);
  await page.getByRole("meter", { name: `Players in ${channel}` }).and(page.locator("[aria-valuenow='1']")).waitFor();
  assert.equal(await page.locator("h1").textContent(), hostile);
  await shot(page, "console-tree");

  await click(page, "link", "Players");
  await page.getByLabel("Player id").fill("ann");
  await page.getByRole("region", { name: "Whereabouts" }).getByText(`Playing in ${hostile}, on ${channel}`).waitFor();
  await click(page, "link", hostile);

  await click(page, "button", "Archive");
  await dialog.getByText("This affects 1 player now").waitFor();
  await dialog.getByLabel("Reason").fill(`patch day ${hostile}`);
  await confirm(page, "Archive", "The collection is archived.");
  assert.equal((await rest(adminToken, "GET", `/v1/proxies/${world.id}`)).state, "sleeping");
  await click(dialog, "button", "Done");

  await click(page, "link", "History");
  const timeline = page.getByRole("list", { name: "Collections" });
  await timeline.getByText(`Ended: patch day ${hostile}`).waitFor();
  await timeline.getByText("peak of 1 player").waitFor();
  await timeline.getByText("Instances of").click();
  await timeline.getByText(channel, { exact: true }).waitFor();

  await click(timeline, "button", "Restore to its end");
  await confirm(page, "Restore", "The saves are as they were on");
  await click(dialog, "button", "Undo");
  await confirm(page, "Restore", "The saves are as they were before");
  await click(dialog, "button", "Done");

  await click(page.getByRole("navigation", { name: "Sections" }), "link", "Audit");
  await page.getByRole("row", { name: /collection\.archive.*patch day/ })
    .getByRole("link", { name: hostile }).waitFor();
  assert.equal(await page.getByRole("row", { name: /proxy\.restore/ }).count(), 2);
  assert.equal(await page.locator("main img").count(), 0);
});

test("the console catches up after a restart, then drains, closes and ends a world", async (t) => {
  const page = await signedIn();
  const dialog = page.getByRole("dialog");
  await page.goto("/admin#/worlds/meadow");
  await page.getByText("This world is asleep").waitFor();
  const banner = page.getByText("Connection lost");
  await restart(() => banner.waitFor());
  const { channel } = await play(t, "bob", "meadow");
  await banner.waitFor({ state: "detached" });

  await click(page, "button", `Drain ${channel}`);
  await dialog.getByText("This affects 1 player now").waitFor();
  await confirm(page, "Drain", `${channel} has stopped.`);
  await click(dialog, "button", "Done");
  for (const [verb, outcome] of [
    ["Close to joins", "The world is closed"],
    ["Open to joins", "The world is open"],
    ["End world", "The world has ended."],
  ]) {
    await click(page, "button", verb);
    await confirm(page, verb, outcome);
    await click(dialog, "button", "Done");
  }
  await page.getByText("This world has ended").waitFor();
});

test("text that is typed before a search box's first paint is kept", async () => {
  const page = await signedIn();
  await page.evaluate(async () => {
    const box = await new Promise((resolve) => {
      const look = () => document.querySelector("[type=search]") && resolve(document.querySelector("[type=search]"));
      new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
      location.hash = "#/players";
    });
    box.value = "early";
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });
  assert.equal(await page.getByLabel("Player id").inputValue(), "early");
  await page.getByRole("heading", { name: "early" }).waitFor();
});

test("one of 1,000 shards can be found", async () => {
  const world = await rest(adminToken, "GET", "/v1/proxies/hideout");
  const instances = Array.from({ length: 1000 }, (_, n) => ({
    id: `i${n}`, zone: "commons", channel: `commons:s${n}`, kind: "area", state: n === 900 ? "draining" : "ready",
    players: 2, max_players: 40,
  }));
  const collection = {
    id: "big", state: "running", started_at: world.created_at, players: 2000, peak_players: 2000, instances,
  };
  const page = await signedIn();
  const running = { ...world, state: "running", collection_id: "big" };
  await page.route("**/v1/proxies/hideout", (route) => route.fulfill({ json: running }));
  await page.route("**/v1/collections/big", (route) => route.fulfill({ json: collection }));
  await page.goto("/admin#/worlds/hideout");
  await page.getByText("2,000 players in 1,000 shards").waitFor();
  assert.equal(await page.getByRole("meter").count(), 8);
  assert.equal(await page.getByRole("meter").first().getAttribute("aria-label"), "Players in commons:s900");
  await page.getByLabel("Find a shard").fill("s777");
  await page.getByRole("meter", { name: "Players in commons:s777" }).waitFor();
});
