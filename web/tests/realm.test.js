import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, dialog, look, playing, rest, spyOnGameSocket, token, visit, newPage } from "./site.js";

async function choose(player, name) {
  const page = await newPage();
  await spyOnGameSocket(page);
  await page.goto(`/#token=${token(player)}&join=main`);
  await create(page, name);
  await button(page, `Play ${name}`).waitFor();
  return page;
}

async function create(page, name) {
  await page.getByLabel("New character").fill(name);
  await button(page, "Create").click();
}

test("characters are chosen, trade, talk, and carry their bags to an island and back", async () => {
  const island = await rest(token("ann"), "POST", "/v1/proxies", {
    name: "Ann's Isle", profile: "island", public: false,
  });
  const [ann, bob] = [await choose("ann", "Aria"), await choose("bob", "<i>Bo</i>")];
  await create(bob, "ARIA");
  await bob.getByText("Somebody has that name").waitFor();
  await create(bob, "Spare");
  await button(bob, "Delete Spare").click();
  await button(dialog(bob), "Delete").click();
  await button(bob, "Play Spare").waitFor({ state: "detached" });
  await button(bob, "Rename <i>Bo</i>").click();
  await bob.getByLabel("New name").fill("Bram");
  await button(bob, "Rename").click();
  await button(ann, "Play Aria").click();
  await button(bob, "Play Bram").click();
  await Promise.all([playing(ann), playing(bob), ann.getByTestId("players").getByText("Bram").waitFor()]);

  await button(ann, "Trade").click();
  await ann.getByLabel("Give gem").fill("1");
  await ann.getByLabel("Ask for coin").fill("15");
  await look(ann, "realm-trade");
  await button(ann, "Offer").click();
  await bob.getByText("Aria offers 1 gem for 15 coin.").waitFor();
  await look(bob, "realm-offer");
  await button(bob, "Accept").click();
  await bob.getByText("Bag: 5 apple, 5 coin, 2 gem").waitFor();
  await ann.getByText("Bag: 5 apple, 35 coin").waitFor();

  const stood = await ann.getByTestId("position").textContent();
  await button(ann, "Worlds").click();
  await button(ann, "Go to Ann's Isle").waitFor();
  await look(ann, "realm-worlds");
  await button(ann, "Go to Ann's Isle").click();
  await ann.getByRole("heading", { name: "Ann's Isle" }).waitFor();
  assert.equal(await ann.getByTestId("bag").textContent(), "Bag: 5 apple, 35 coin");
  await ann.getByLabel("Say to the realm").fill("wasd <b>hi</b>");
  await ann.keyboard.press("Enter");
  await bob.getByRole("log", { name: "Chat" }).getByText("Aria: wasd <b>hi</b>").waitFor();

  await ann.evaluate(() => window.gameSocket.close());
  await ann.getByText("You are back in the game.").waitFor();
  const { items } = await rest(token("ann"), "GET", "/v1/characters");
  assert.equal(items[0].proxy_id, island.id, "a rejoin stays there");
  await button(ann, "Worlds").click();
  await button(ann, "Go to The Highlands").click();
  await ann.getByRole("heading", { name: "The Highlands" }).waitFor();
  assert.equal(await ann.getByTestId("position").textContent(), stood);
  await button(ann, "Leave").click();
  await ann.getByTestId("world").filter({ hasText: "The Highlands" }).getByRole("button", { name: /^Join/ }).click();
  await ann.getByText("The Highlands · 5 apple, 35 coin").waitFor();
  await look(ann, "realm-characters");
});

test("the console finds a character by its name, and shows its saves", async () => {
  const { id } = await rest(token("cy"), "POST", "/v1/characters", { realm: "skylands", name: "Cydney" });
  for (const revision of [0, 1]) {
    await rest(adminToken, "PUT", `/v1/characters/${id}/save`, { revision, data: { gold: revision + 7 } });
  }
  const page = await visit(`/admin#token=${adminToken}`);
  await page.getByRole("link", { name: "Players", exact: true }).click();
  await page.getByLabel("Character name").fill("CYD");
  await button(page, "Saves of Cydney").waitFor();
  await look(page, "console-characters");
  await button(page, "Saves of Cydney").click();
  await page.getByText(/^Revision 1,/).click();
  await page.getByText('{"gold":7}').waitFor();
  await look(page, "console-character-saves");
  await button(page, "Close").click();
  await page.getByRole("link", { name: "cy", exact: true }).click();
  await page.getByRole("region", { name: "Whereabouts" }).waitFor();
  await button(page, "Saves of Cydney").waitFor();
});
