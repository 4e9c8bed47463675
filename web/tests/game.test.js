import assert from "node:assert/strict";
import { test } from "node:test";
import { inFirefox } from "./launch.js";
import { adminToken, newPage, playing, prefixed, rest, shot, timeout, token } from "./site.js";

const meadow = "/v1/proxies/meadow";
const markup = "<img src=x onerror=f()>";

const press = (page, name) => page.getByRole("button", { name }).click();
const standsAt = (page, where) => page.getByTestId("position").filter({ hasText: where }).waitFor();
const alerted = (page, text) => page.getByRole("alert").filter({ hasText: text }).waitFor();

/** Presses and releases a key in one go: on a slow machine, a real press may last for two steps. */
const step = (page, code) =>
  page.evaluate((code) => {
    for (const type of ["keydown", "keyup"]) {
      document.activeElement.dispatchEvent(new KeyboardEvent(type, { code, bubbles: true }));
    }
  }, code);

async function enter(page, player, name = player) {
  await page.goto(`/#join=meadow&token=${token(player)}`);
  const dialog = page.getByRole("dialog");
  await dialog.locator("[name=name]").fill(name);
  await dialog.getByRole("button", { name: "Join", exact: true }).click();
  await playing(page);
  return page;
}

async function leave(page, button = "Leave") {
  await press(page, button);
  await page.locator(".game").waitFor({ state: "detached" });
}

async function archive() {
  const { items } = await rest(adminToken, "GET", "/v1/collections?proxy=meadow&state=live");
  assert.equal(items.length, 1);
  const { state } = await rest(adminToken, "POST", `/v1/collections/${items[0].id}/archive?wait=60s`);
  assert.equal(state, "archived");
}

/** Lets a test cut the page's sockets to the game, corrupt a ticket, and count what the page does. */
async function watchedPage(options) {
  const page = await newPage(options);
  await page.addInitScript(() => {
    const spy = (window.spy = { sent: [], frames: 0, corrupt: false });
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
      if (this.url.includes("/v1/")) return send.call(this, text);
      const request = JSON.parse(text);
      if (request.ticket && spy.corrupt) [request.ticket, spy.corrupt] = ["corrupt", false];
      spy.socket = this;
      spy.sent.push(request.type);
      send.call(this, JSON.stringify(request));
    };
    const request = requestAnimationFrame;
    window.requestAnimationFrame = (draw) => (spy.frames++, request(draw));
  });
  return page;
}

test("a player walks, builds, travels, and finds it all there after an archive", async () => {
  const page = await enter(await watchedPage(), "ann");
  await standsAt(page, "Commons 24, 16");
  await step(page, "ArrowLeft");
  await step(page, "KeyW");
  await standsAt(page, "Commons 23, 15");
  await page.keyboard.press("b");
  await standsAt(page, "23, 15: tree");
  await page.keyboard.press("x");
  await standsAt(page, /23, 15: (grass|sand)/);

  // The player is in the middle, and a tile is about 49 pixels wide.
  await press(page, "Well");
  await page.mouse.click(640 - 2 * 49, 400);
  await press(page, "Walk");
  await page.mouse.click(640 - 2 * 49, 400);
  await standsAt(page, "Commons 21, 15: well");

  for (const zone of ["Hills", "Cave", "Hills", "Commons"]) {
    await press(page, `Go to ${zone}`);
    await standsAt(page, new RegExp(`^${zone} `)); // the gate to a zone names it too
    await shot(page, `game-${zone}`);
  }
  await step(page, "ArrowLeft");
  await standsAt(page, "Commons 26, 15");
  await page.keyboard.press("5");
  await page.keyboard.press("Space");
  await standsAt(page, "Commons 26, 15: house");
  await leave(page);
  assert.equal(await page.evaluate(() => window.spy.sent.at(-1)), "bye");

  await archive();
  await enter(page, "ann");
  assert.equal(await page.getByTestId("position").textContent(), "Commons 26, 15: house");
  await leave(page);
});

test("players see each other and announcements as text, and a still scene is not drawn", async () => {
  const bob = await enter(await watchedPage(), "bob");
  const cy = await enter(await newPage({ phone: true }), "cy", markup);
  const seen = bob.getByTestId("players").getByText(markup);
  await seen.waitFor();
  await bob.emulateMedia({ reducedMotion: "no-preference" });
  await cy.getByRole("application")[inFirefox ? "click" : "tap"]({ position: { x: 195 - 2 * 38, y: 422 } });
  await standsAt(cy, "Commons 22, 16");
  await rest(adminToken, "POST", `${meadow}/announce`, { message: markup });
  await cy.getByRole("log").getByText(markup).waitFor();
  await shot(cy, "game-phone");
  assert.equal(await cy.locator(".game img").count(), 0);

  await rest(adminToken, "POST", `${meadow}/players/cy/kick`, { reason: "too loud" });
  await alerted(cy, /kicked.*too loud/);
  await shot(cy, "game-kicked");
  await seen.waitFor({ state: "detached" });
  await leave(cy, "Back to the worlds");

  const frames = () => bob.evaluate(() => window.spy.frames);
  const deadline = Date.now() + timeout;
  for (let before; before !== (before = await frames()); await bob.waitForTimeout(700)) {
    assert(Date.now() < deadline, "the canvas never rests");
  }
  await leave(bob);
});

test("a drop or a bad ticket rejoins, but an archive or another tab does not", async () => {
  const page = await enter(await watchedPage(), "dee");
  const joins = () => page.evaluate(() => window.spy.sent.filter((type) => type === "join").length);
  await step(page, "KeyA");
  await standsAt(page, "23, 16");
  await page.evaluate(() => {
    window.spy.corrupt = true;
    window.spy.socket.close();
  });
  await page.getByRole("log").getByText("You are back in the game").waitFor();
  await standsAt(page, "23, 16");
  assert.equal(await joins(), 3);

  await archive();
  await alerted(page, "This world is closing");
  await shot(page, "game-closing");
  await page.waitForTimeout(1000); // longer than the first back-off
  assert.deepEqual((await rest(adminToken, "GET", "/v1/collections?proxy=meadow&state=live")).items, []);
  assert.equal(await joins(), 3);
  await press(page, "Join again");
  await playing(page);

  const other = await enter(await newPage(), "dee");
  await alerted(page, "You are playing somewhere else");
  await leave(page, "Back to the worlds");
  await other.keyboard.press("b");
  await standsAt(other, "23, 16: tree");
  await leave(other);
});

test("a secure page says why it cannot open a plain socket", async () => {
  const page = await newPage();
  await page.goto(`${prefixed}/#join=meadow&token=${token("eve")}`);
  await page.getByRole("dialog").getByRole("button", { name: "Join", exact: true }).click();
  await alerted(page, "Cannot connect from a secure page");
});
