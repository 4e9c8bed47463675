import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, dialog, rest, restart, shot, token, visit } from "./site.js";

const admin = (method, path, body) => rest(adminToken, method, path, body);
const create = (name, more) => admin("POST", "/v1/proxies", { name, profile: "sandbox", ...more });
const row = (page, name) => page.getByTestId("world").filter({ hasText: name });
const sees = (page, name) => page.getByTestId("players").getByText(name).waitFor();
const playing = (page, name, n) => row(page, name).getByTestId("count").getByText(String(n), { exact: true }).waitFor();
const inviteOn = (page) => page.getByRole("group", { name: "Invite link" }).locator("code").textContent();
const focused = (locator) => locator.evaluate((element) => element === element.ownerDocument.activeElement);

test("two guests meet in a password world, one by keyboard alone, and see an admin archive it", async () => {
  const ada = await visit("/");
  await button(ada, "Join The Hideout").click();
  const guest = await ada.evaluate(() => localStorage.getItem("worldtree.player.guest"));
  assert.equal(guest, null, "no guest until one is needed");
  await ada.getByLabel("Your name").fill("Ada");
  await dialog(ada).getByLabel("Password").fill("herring");
  await button(dialog(ada), "Join").click();
  await ada.getByRole("alert").getByText("wrong password").waitFor();
  await shot(ada, "browser-password");
  await dialog(ada).getByLabel("Password").fill("swordfish");
  await button(dialog(ada), "Join").click();
  await sees(ada, "Ada");

  const bob = await visit("/", { phone: true });
  await playing(bob, "The Hideout", 1);
  for (let tabs = 0; !(await focused(button(bob, "Join The Hideout"))); tabs++) {
    assert(tabs < 30, "Tab reaches the world");
    await bob.keyboard.press("Tab");
  }
  await bob.keyboard.press("Enter");
  await bob.locator("input[type=password]:focus").waitFor();
  await bob.keyboard.type("swordfish");
  await bob.keyboard.press("Tab");
  await bob.keyboard.type("Bob\n");
  await Promise.all([sees(ada, "Bob"), sees(bob, "Ada")]);

  const { collection_id } = await admin("GET", "/v1/proxies/hideout");
  await admin("POST", `/v1/collections/${collection_id}/archive?wait=30s`, {});
  for (const page of [ada, bob]) {
    await page.getByRole("alert").getByRole("heading", { name: "This world is closing" }).waitFor();
    await button(page, "Back to the worlds").click();
    await row(page, "The Hideout").getByText("sleeping").waitFor();
    await playing(page, "The Hideout", 0);
  }
});

test("names stay text, filters live in the address, and the list catches up after a restart", async () => {
  const name = "<img src=x onerror=alert(1)>";
  const page = await visit("/?sort=nonsense");
  await row(page, "The Meadow").waitFor();
  const world = await create(name, { description: name, password: "x" });
  await button(page, `Join ${name}`).click();
  await dialog(page).getByRole("heading", { name }).waitFor();
  assert.equal(await page.locator("img[src=x]").count(), 0);
  await page.keyboard.press("Escape");

  await page.getByLabel("Access").selectOption("true");
  await row(page, "The Meadow").waitFor({ state: "detached" });
  await page.getByLabel("Search worlds").fill("hide");
  await row(page, name).waitFor({ state: "detached" });
  await page.reload();
  await row(page, "The Hideout").waitFor();
  assert.equal(await page.getByTestId("world").count(), 1);
  assert.equal(await page.getByLabel("Search worlds").inputValue(), "hide");
  assert.equal(await page.getByLabel("Access").inputValue(), "true");
  await page.goBack();
  await row(page, name).waitFor();
  assert.equal(await page.getByLabel("Search worlds").inputValue(), "");

  // The page is kept away until the change has been made, so that no event can tell it.
  await restart(() => page.context().setOffline(true));
  await admin("PATCH", `/v1/proxies/${world.id}`, { name: "Renamed meanwhile" });
  await page.context().setOffline(false);
  await row(page, "Renamed meanwhile").waitFor();
});

test("an owner creates a private world, invites, bans, stops, restores and ends it", async () => {
  const owner = await visit("/?mine=true");
  await button(owner, "Create a world").click();
  await dialog(owner).getByLabel("Name").fill("Den");
  await dialog(owner).getByLabel("Player cap").fill("1");
  await dialog(owner).getByLabel("Private").check();
  await shot(owner, "browser-create");
  await button(owner, "Create world").click();
  const link = await inviteOn(owner);
  await shot(owner, "browser-manage");
  const confirm = async (ask, action, warning) => {
    await button(dialog(owner), ask).click();
    await dialog(owner).getByText(warning).waitFor();
    await button(dialog(owner), action).click();
    await owner.getByText(warning).waitFor({ state: "detached" });
  };

  const eve = await visit(`${link}&token=${token("eve")}`, { phone: true });
  await eve.getByLabel("Your name").fill("eve");
  await button(dialog(eve), "Join").click();
  assert.equal(new URL(eve.url()).hash, "");
  await eve.getByTestId("players").waitFor();

  const late = await visit(`/#token=${token("late")}`, { phone: true, dark: true });
  await button(late, "Join by code").click();
  await dialog(late).getByLabel("Code or invite link").fill(link);
  await button(dialog(late), "Join").click();
  await late.getByText("The world is full").waitFor();
  await late.getByText("You are next").waitFor();
  await shot(late, "browser-queue");
  const cancelled = late.waitForResponse((response) => response.request().method() === "DELETE");
  await button(late, "Cancel").click();
  assert((await cancelled).ok());
  await late.close();

  await button(owner, "Players").click();
  await confirm("Ban eve", "Ban", "puts 1 player out");
  await button(owner, "Unban eve").waitFor();
  await shot(owner, "browser-players");
  await eve.getByRole("alert").getByText(/banned/i).first().waitFor();
  await eve.goto(link);
  await button(dialog(eve), "Join").click();
  await eve.getByRole("alert").getByText("You are banned").waitFor();
  await eve.close();

  await button(owner, "Overview").click();
  await confirm("Stop the world", "Stop", "Nobody is playing now");
  await dialog(owner).getByText("sleeping", { exact: true }).waitFor();
  await button(owner, "History").click();
  await confirm("Restore", "Restore", "you can undo it");
  await shot(owner, "browser-history");
  await button(owner, "Undo").click();
  // The undo is a restore too, so what it replaced is listed.
  await owner.getByRole("list", { name: "Runs" }).getByRole("listitem").nth(1).waitFor();
  await button(owner, "Overview").click();
  await confirm("End the world", "End", "Nobody is playing now");
  assert.equal((await admin("GET", `/v1/proxies/${link.split("=")[1]}`)).state, "ended");
});

test("a password that is begun before the form's first paint is kept", async () => {
  const page = await visit("/");
  await button(page, "Join The Hideout").evaluate(async (join) => {
    await new Promise((resolve) => {
      new MutationObserver(resolve).observe(document.body, { childList: true, subtree: true });
      join.click();
    });
    document.execCommand("insertText", false, "sword");
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 50)));
  });
  await page.keyboard.type("fish");
  assert.equal(await dialog(page).getByLabel("Password").inputValue(), "swordfish");
});

test("a party's leader takes its members along, past the password", async () => {
  await create("Keep", { password: "open" });
  const leader = await visit("/?q=keep", { phone: true });
  await button(leader, "Party").click();
  await button(leader, "Start a party").click();
  const member = await visit(await inviteOn(leader), { phone: true });
  await button(member, "Join the party").click();
  await button(member, "Leave the party").waitFor();
  await leader.getByRole("button", { name: "Kick" }).waitFor();
  await shot(leader, "browser-party");
  await leader.keyboard.press("Escape");
  await button(leader, "Join Keep").click();
  await dialog(leader).getByLabel("Password").fill("open");
  await leader.getByLabel("Your name").fill("Lea");
  await button(leader, "Join with your party").click();
  await sees(member, "Lea");
});

test("with guests off a token is asked for, another game gets its ticket, and a script is never launched", async () => {
  const page = await visit("/");
  await page.route("**/v1/site", (route) => route.fulfill({ json: { guests: false } }));
  let launch_url = "javascript:alert(1)";
  await page.route("**/join?*", async (route) => {
    const json = await rest(token("zoe"), "POST", "/v1/proxies/meadow/join?wait=10s", {});
    if (json.connection) json.connection = { ...json.connection, client: undefined, launch_url };
    await route.fulfill({ json });
  });
  await button(page, "Join The Meadow").click();
  await dialog(page).getByLabel("Token").fill(token("zoe", "player", -3600));
  await button(page, "Sign in").click();
  await page.getByRole("alert").getByText("has expired").waitFor();
  await dialog(page).getByLabel("Token").fill(token("zoe"));
  await button(page, "Sign in").click();
  await page.getByRole("timer").waitFor();
  assert.match(await page.getByRole("group", { name: "Address" }).textContent(), /ws:\/\//);
  assert.equal(await button(page, "Launch the game").count(), 0);
  await page.keyboard.press("Escape");
  launch_url = "mygame://join";
  await button(page, "Join The Meadow").click();
  await button(page, "Launch the game").waitFor();
  await shot(page, "browser-ticket");
});

test("among many busy worlds a page names those that it shows, and they stay live", async () => {
  const page = await visit("/?q=The+Meadow");
  await row(page, "The Meadow").waitFor();
  await page.evaluate(() => {
    const socket = globalThis.WebSocket.prototype;
    const { send } = socket;
    globalThis.named = new Promise((resolve) => {
      socket.send = function (frame) {
        send.call(this, frame);
        if (frame.includes('"watch"')) resolve(JSON.parse(frame).proxies);
      };
    });
  });
  for (let n = 0; n <= 200; n++) await create(`Field ${n}`);
  const named = await page.evaluate(() => globalThis.named);
  const meadow = await admin("PATCH", "/v1/proxies/meadow", { name: "The Meadow, renamed" });
  await row(page, meadow.name).waitFor();
  assert.deepEqual(named, [meadow.id]);

  await create("The Meadow of late");
  await button(page, "Update list").click();
  await row(page, "Meadow of late").waitFor();
});
