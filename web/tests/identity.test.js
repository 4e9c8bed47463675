import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, newPage, rest, shot, token } from "./site.js";

const stored = (page, key) => page.evaluate((key) => localStorage.getItem(`worldtree.player.${key}`), key);
const claims = (jwt) => JSON.parse(Buffer.from(jwt.split(".")[1], "base64url"));
const guest = "guest-aaaaaaaaaaaaaaaa";

/** Opens the page as a guest whose token has an hour left. */
async function returningGuest() {
  const page = await newPage();
  await page.addInitScript((jwt) => {
    if (location.host) localStorage["worldtree.player.guest"] ??= jwt;
  }, token(guest));
  await page.goto("/");
  await isPlayer(page, guest);
  return page;
}

async function isPlayer(page, id) {
  await page.getByRole("button", { name: /^You: / }).click();
  await page.getByRole("group", { name: "Player id" }).getByText(id, { exact: true }).waitFor();
  await page.keyboard.press("Escape");
}

test("a guest is renewed, outlasts a refusal, and can be returned to", async () => {
  const page = await returningGuest();
  const key = await stored(page, "guest");
  assert(claims(key).exp > Date.now() / 1000 + 364 * 86400, "the visit has renewed the token");

  // The manager refuses this guest alone, as it would with the wrong secret.
  await page.route("**/v1/**", (route) => {
    const headers = route.request().headers();
    if (headers.authorization !== `Bearer ${key}`) return route.continue();
    return route.continue({ headers: { ...headers, authorization: `Bearer ${key}x` } });
  });
  await page.reload();
  await button(page, "Party").click();
  await button(page, "Start a party").click();
  await button(page, "Try again").click();
  await page.getByText("The server still refuses your guest.").waitFor();
  await shot(page, "browser-refused-guest");
  assert.equal(await stored(page, "guest"), key);
  await button(page, "Play as a new guest").click();
  await button(page, "Leave the party").waitFor();
  const second = claims(await stored(page, "guest")).sub;
  assert.notEqual(second, guest);
  await page.keyboard.press("Escape");

  await page.getByRole("button", { name: /^You: / }).click();
  await button(page, "Return to your earlier guest").click();
  await page.getByText("Its key is kept.").waitFor();
  await page.unroute("**/v1/**");
  for (const id of [guest, second]) {
    await button(page, "Return to your earlier guest").click();
    await page.getByRole("group", { name: "Player id" }).getByText(id).waitFor();
  }
});

test("a link asks before it replaces another player", async () => {
  const page = await returningGuest();
  await page.goto(`/#token=${token("ada")}`);
  await page.getByText(`You are signed in as ${guest}. This link signs you in as ada.`).waitFor();
  await shot(page, "browser-switch");
  await button(page, "Stay as I am").click();
  await isPlayer(page, guest);
  assert.equal(await stored(page, "token"), null);

  await page.goto(`/?sort=name#token=${token("ada")}`);
  await button(page, "Switch").click();
  await isPlayer(page, "ada");

  const fresh = token("ada", "player", 7200);
  await page.goto(`/#token=${fresh}&join=meadow`);
  await page.locator("dialog[open]").getByRole("heading", { name: "The Meadow" }).waitFor();
  assert.equal(await stored(page, "token"), fresh, "the same player is not asked");
});

test("a world whose zones are full has no room, though it has no cap of its own", async () => {
  const profile = { name: "cell", build: "demo", zones: [{ name: "cell", max_players: 1, max_shards: 1 }] };
  await rest(adminToken, "POST", "/v1/apply", {
    profiles: [profile], proxies: [{ code: "cell", name: "Cell", profile: "cell" }],
  });
  const [onlooker, player] = [await newPage(), await newPage({ phone: true })];
  await onlooker.goto("/?has_room=true");
  await button(onlooker, "Join Cell").waitFor();
  await player.goto("/");
  await button(player, "Join Cell").click();
  await button(onlooker, "Queue Cell").waitFor();
  await onlooker.getByRole("button", { name: "Update list" }).click();
  await button(onlooker, "Queue Cell").waitFor({ state: "detached" });
});
