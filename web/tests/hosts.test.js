import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, look, newPage, playing, rest, token, url, visit } from "./site.js";

const blueprint = () => rest(adminToken, "GET", "/v1/blueprint");

async function consoleAt(...links) {
  // A read of the log may be under way when its host is revoked.
  const page = await visit(`/admin#token=${adminToken}`, { allow: [/status of 503.*\/v1\/hosts\/eu-1\/log/] });
  for (const name of links) await page.getByRole("link", { name, exact: true }).click();
  return page;
}

async function archive(world) {
  const { collection_id } = await rest(adminToken, "GET", `/v1/proxies/${world}`);
  await rest(adminToken, "POST", `/v1/collections/${collection_id}/archive?wait=60s`, {});
}

async function confirm(page, verb, state) {
  await button(page, verb).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("This affects 0 players").waitFor();
  await button(dialog, verb).click();
  await button(dialog, "Done").click();
  if (state) await page.locator(".heading").getByText(state).waitFor();
}

test("Play sends the pings that were answered, and drops a guest into the game", async () => {
  const page = await newPage({ allow: [/connection to .*\/no-echo/] });
  await page.route("**/v1/regions", async (route) => {
    const { items } = await rest(null, "GET", "/v1/regions");
    await route.fulfill({ json: { items: [{ name: "moon", ping_url: `${url}/no-echo` }, ...items] } });
  });
  await page.goto("/");
  await page.getByRole("list", { name: "Regions" }).getByText(/^eu \d+ ms$/).waitFor();
  await page.getByTestId("world").filter({ hasText: "The Fjord" }).getByText(/^\d+ ms$/).waitFor();
  await page.getByLabel("Kind of world").selectOption("sandbox");
  const kinds = await page.getByLabel("Kind of world").getByRole("option").allTextContents();
  assert.deepEqual(kinds.sort(), ["duel", "sandbox (creative)"]);
  await look(page, "quick-play");
  await page.evaluate(() => {
    const { fetch } = window;
    window.fetch = (...args) => {
      const request = new Request(...args);
      if (request.url.includes("/v1/quickplay")) window.sent = request.clone().json();
      return fetch(request);
    };
  });
  await button(page, "Play").click();
  await playing(page);
  const { profile, pings } = await page.evaluate(() => window.sent);
  assert.equal(profile, "sandbox");
  assert.deepEqual(Object.keys(pings), ["eu"]);
});

test("Play takes a leader's party along", async () => {
  const { code } = await rest(token("ada"), "POST", "/v1/parties");
  const member = await visit(`/#party=${code}&token=${token("bob")}`);
  await button(member, "Join the party").click();
  await button(member, "Leave the party").waitFor();
  const leader = await visit(`/#token=${token("ada")}`);
  await leader.getByText("Your party gets").waitFor();
  await leader.getByLabel("Kind of world").selectOption("sandbox");
  await button(leader, "Play").click();
  await Promise.all([playing(leader), playing(member)]);
});

test("the blueprint is edited, and a refusal or a stale edit loses nothing", async () => {
  const page = await consoleAt("Hosts", "Blueprint");
  await button(page, "Add a rule").click();
  const rule = page.getByRole("group", { name: "Rule 2" });
  await rule.getByLabel("Build").selectOption("damaged");
  await rule.getByLabel("Hosts").fill("eu-*, spare");
  await rule.getByLabel("Spares each").fill("2");
  await button(page, "Save").click();
  await rule.getByRole("alert").filter({ hasText: "agones" }).waitFor();
  await look(page, "blueprint");
  await rule.getByLabel("Spares each").fill("");
  await rule.getByLabel("At most each").fill("3");
  await button(rule, "Move up").click();
  await button(page, "Save").click();
  await page.getByText("The blueprint is saved.").waitFor();
  const { revision, rules } = await blueprint();
  assert.deepEqual(rules[0], { build: "damaged", hosts: ["eu-*", "spare"], max: 3 });

  await rule.getByLabel("Region").fill("mine");
  rules[1].region = "eu";
  await button(page, "Save").evaluate(
    // Both in one go, since the page would soon see the other's change and no longer offer to save.
    async (save, [bearer, body]) => {
      await fetch("v1/blueprint", { method: "PUT", headers: { Authorization: `Bearer ${bearer}` }, body });
      save.click();
    },
    [adminToken, JSON.stringify({ revision, rules })],
  );
  await button(page, "Save anyway").click();
  await page.getByRole("alert").filter({ hasText: `saved revision ${revision + 1}` }).waitFor();
  assert.equal(await rule.getByLabel("Region").inputValue(), "mine");
  assert.deepEqual((await blueprint()).rules, rules);
  await button(page, "Discard").click();
  await page.getByText(`Revision ${revision + 1}.`).waitFor();
  assert.equal(await rule.getByLabel("Region").inputValue(), "eu");
});

test("a mistyped region is previewed, and the edit outlasts a visit to another view", async () => {
  const { revision } = await blueprint();
  const page = await consoleAt("Hosts", "Blueprint");
  const region = page.getByRole("group", { name: "Rule 2" }).getByLabel("Region");
  await region.fill("ue");
  await button(page, "Save").click();
  await page.getByText("Rule 2 matches no host.").waitFor();
  await page.getByRole("list", { name: "Changes" }).getByText("eu-1 stops running arena").waitFor();
  await look(page, "blueprint-preview");
  await button(page, "Keep editing").click();
  for (const name of ["Audit", "Hosts", "Blueprint"]) await page.getByRole("link", { name, exact: true }).click();
  assert.equal(await region.inputValue(), "ue");
  assert.equal((await blueprint()).revision, revision);
  await button(page, "Discard").click();
});

test("a draining host lists its games and why they stay, and the tree names it", async () => {
  const player = await visit(`/#token=${token("kim")}`);
  await button(player, "Join The Ring").click();
  await playing(player);
  const page = await consoleAt("Worlds", "The Ring");
  await page.getByText("running on eu-1").waitFor();
  await look(page, "tree-host");
  for (const name of ["Hosts", "eu-1"]) await page.getByRole("link", { name, exact: true }).click();
  await button(page, "Drain").click();
  await page.getByText("This affects 1 player").waitFor();
  await button(page.getByRole("dialog"), "Drain").click();
  await page.getByText("A game stays until its players have left.").waitFor();
  await button(page, "Continue in the background").click();
  const game = page.getByRole("region", { name: "Games" }).getByRole("row").filter({ hasText: "The Ring" });
  await game.getByText("It stays until its players have left.").waitFor();
  await look(page, "host-draining");
  await archive("ring");
  await page.getByText("It runs no game.").waitFor();
  await confirm(page, "Activate", "active");
});

test("a console that is sent 10,000 lines a second takes input, and keeps a bounded text", async () => {
  const flood = "for n in $(seq 600); do seq -f 'line %g of round '$n 1000; sleep 0.1; done";
  await rest(adminToken, "POST", "/v1/apply", {
    builds: [{ name: "arena", command: ["sh", "-c", flood], ports: { game: 7777 } }],
  });
  await rest(token("kim"), "POST", "/v1/proxies/ring/join", {});
  const page = await consoleAt("Worlds", "The Ring");
  await page.getByRole("button", { name: /^Console of/ }).click();
  const output = page.getByRole("region", { name: "Output" });
  await output.getByText(/of round (?:[4-9]\d|\d{3})\b/).waitFor();
  await page.getByLabel("Command").pressSequentially("say hello");
  assert.equal(await page.getByLabel("Command").inputValue(), "say hello");
  assert((await output.textContent()).length <= 60_000);
  await look(page, "console-flood");
  await rest(token("kim"), "DELETE", "/v1/proxies/ring/join");
  await archive("ring");
});

test("a host shows a failed pull and its log, and is cordoned, drained, revoked and forgotten", async () => {
  const page = await consoleAt("Hosts");
  await page.getByRole("row").filter({ hasText: "eu-1" }).getByText("1 fault").waitFor();
  await look(page, "hosts");
  await page.getByRole("link", { name: "eu-1" }).click();
  await page.getByRole("row").filter({ hasText: "damaged" }).getByText(/SHA-256|checksum/i).waitFor();
  await page.getByRole("region", { name: "Log" }).getByText(/damaged/).waitFor();
  await look(page, "host");
  await confirm(page, "Cordon", "cordoned");
  assert.equal((await rest(adminToken, "GET", "/v1/hosts/eu-1")).state, "cordoned");
  await confirm(page, "Activate", "active");
  await confirm(page, "Drain", "draining");
  await confirm(page, "Revoke", "revoked");
  await confirm(page, "Activate", "silent");
  await confirm(page, "Forget");
  await page.getByText("No hosts yet").waitFor();
  await look(page, "no-hosts");
});

test("registered servers are listed a page at a time", async () => {
  const page = await consoleAt("Hosts", "Registry");
  await page.getByText("No server is waiting").waitFor();
  const register = (port) =>
    rest(token("fleet", "registry"), "POST", "/registry/servers", {
      address: `127.0.0.1:${port}`, priority: 1, attributes: { map: "<b>dunes" }, timeout: 600,
    });
  await register(20000);
  await page.reload();
  await page.getByRole("row").filter({ hasText: "127.0.0.1:20000" }).getByText("map: <b>dunes").waitFor();
  await look(page, "servers");
  for (let port = 20001; port <= 20110; port++) await register(port);
  await page.reload();
  await button(page, "Show more").waitFor();
  const next = page.getByRole("row").nth(await page.getByRole("row").count());
  await button(page, "Show more").click();
  await next.waitFor();
});
