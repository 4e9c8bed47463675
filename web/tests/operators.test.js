import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, dialog, look, playing, rest, token, visit } from "./site.js";

const admin = (method, path, body) => rest(adminToken, method, path, body);
const open = (page, name) => page.getByRole("link", { name, exact: true }).click();

async function consoleAt(...links) {
  const page = await visit(`/admin#token=${adminToken}`);
  for (const name of links) await open(page, name);
  return page;
}

async function confirm(page, verb) {
  await button(dialog(page), verb).click();
  await button(page, "Done").click();
}

test("maintenance is begun, told to a player in its own words, and ended", async () => {
  const page = await consoleAt("Maintenance");
  await button(page, "Begin maintenance").click();
  await dialog(page).getByLabel("Message").fill("Back at noon; see max_players.");
  await confirm(page, "Begin");
  await page.getByRole("cell", { name: "Back at noon" }).waitFor();
  await look(page, "maintenance");
  const player = await visit(`/#token=${token("ann")}`);
  await button(player, "Join The Meadow").click();
  await player.getByRole("alert").getByText("Back at noon; see max_players.").waitFor();
  await button(page, "End").click();
  await confirm(page, "End");
  await page.getByText("No maintenance is under way").waitFor();
});

test("a search finds a code and a name, and the audit log has old and new values", async () => {
  await admin("POST", "/v1/proxies", { name: "Hideout Street", profile: "sandbox" });
  await admin("PATCH", "/v1/proxies/hideout", { name: "The Den", closed: true });
  await admin("PATCH", "/v1/proxies/hideout", { closed: false });
  const page = await consoleAt("Worlds");
  await page.getByRole("link", { name: "The Meadow" }).waitFor();
  await page.getByLabel("Name, code or id").fill("hideout");
  await page.getByRole("link", { name: "The Meadow" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "The Den" }).waitFor();
  await page.getByRole("link", { name: "Hideout Street" }).waitFor();
  await look(page, "worlds");
  await open(page, "Audit");
  await page.getByText("closed: false → true").waitFor();
  await page.getByText("closed: true → false").waitFor();
  await look(page, "audit");
});

test("a log stays open when its shard ends, and a typed reason is shown as typed", async () => {
  let seat;
  do seat = await rest(token("bob"), "POST", "/v1/proxies/meadow/join?wait=10s", {});
  while (seat.status !== "ready");
  const page = await consoleAt("Worlds", "The Meadow");
  const log = page.getByRole("button", { name: /^Log of/, includeHidden: true });
  await log.waitFor();
  await look(page, "tree");
  await log.click();
  await admin("POST", `/v1/collections/${seat.collection_id}/archive?wait=60s`, { reason: "idle" });
  await log.waitFor({ state: "detached" });
  assert(await page.getByRole("dialog", { name: /^Log of/ }).isVisible());
  await page.keyboard.press("Escape");
  await open(page, "History");
  await page.getByText("Ended: idle").waitFor();
});

test("a rollout counts only ready games, and an old shard looks retiring", async () => {
  const build = { name: "town", command: ["town"], ports: { game: 7777 }, url: "ws://{host}:{port.game}" };
  await admin("POST", "/v1/apply", {
    builds: [{ ...build, client: "demo" }],
    profiles: [{ name: "town", build: "town", zones: [{ name: "square", max_players: 8, max_shards: 2 }] }],
    proxies: [{ code: "town", name: "Town", profile: "town" }],
  });
  const player = await visit(`/#token=${token("cy")}`);
  await button(player, "Join Town").click();
  await playing(player);
  await admin("POST", "/v1/apply", { builds: [{ ...build, version: "2" }] });
  const page = await consoleAt("Builds");
  await page.getByText("1 of 2 instances ready on revision 2").waitFor();
  await look(page, "rollout");
  for (const name of ["Worlds", "Town"]) await open(page, name);
  await page.getByRole("region", { name: "Live tree" }).getByText("retiring", { exact: true }).waitFor();
  await look(page, "tree-retiring");
});

test("the console's lists go on past their first page", async () => {
  for (let n = 100; n < 220; n++) await admin("POST", "/v1/proxies", { name: `Plot ${n}`, profile: "sandbox" });
  const page = await consoleAt();
  for (const view of ["Worlds", "Audit"]) {
    await open(page, view);
    await page.getByRole("heading", { name: view }).waitFor();
    const [rows, more] = [page.getByRole("row"), button(page, "Show more")];
    await more.waitFor();
    const next = rows.nth(await rows.count());
    await more.click();
    await next.waitFor();
  }
});

test("a player's quota is raised", async () => {
  const page = await consoleAt("Players");
  await page.goto("/admin#/players?id=bob");
  await page.getByLabel("Awake at once").fill("3");
  await button(page, "Save the quota").click();
  await page.getByText("The quota is saved.").waitFor();
  assert.deepEqual((await admin("GET", "/v1/players/bob/quota")).own, { awake_worlds: 3 });
  await look(page, "player");
});

test("the reference lists a route's refusals, and its search covers fields", async () => {
  const page = await visit("/docs#join");
  await page.locator("#join").getByText("If it is refused").click();
  await page.locator("#join .docs-codes").getByText("wrong_password").waitFor();
  await look(page, "docs-join");
  await page.getByRole("searchbox").fill("stands_at");
  await page.locator("#join").waitFor({ state: "detached" });
  await page.locator("#getStorage").waitFor();
});
