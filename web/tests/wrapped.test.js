import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, dialog, look, rest, shot, visit } from "./site.js";

const unsaved = "Not saved: the folder is past saves.max_folder_size";

test("a wrapped world gives its address, has no password or ban, and shows names as text and a lost save", async () => {
  const owner = await visit("/?mine=true");
  await button(owner, "Create a world").click();
  await dialog(owner).getByLabel("Name").fill("Quarry");
  assert.equal(await dialog(owner).getByLabel("Password").count(), 0);
  await button(owner, "Create world").click();
  await button(owner, "Settings").click();
  await button(dialog(owner), "Save").click();
  await owner.getByText("Saved.").waitFor();
  assert.equal(await dialog(owner).getByLabel("New password").count(), 0);
  const [{ id }] = (await rest(adminToken, "GET", "/v1/proxies")).items;

  const guest = await visit("/", { phone: true });
  await button(guest, "Join Quarry").click();
  await guest.getByText("from the game's own client. It needs no ticket.").waitFor();
  const [{ connection }] = (await rest(adminToken, "GET", "/v1/instances")).items;
  await button(guest.getByRole("group", { name: "Address" }), "Copy").click();
  const copied = await guest.evaluate(() => navigator.clipboard.readText());
  assert.equal(copied, `${connection.host}:${connection.ports.game}`);
  assert.equal(await guest.getByRole("group", { name: "Ticket" }).count(), 0);
  await shot(guest, "wrapped-address");
  await guest.keyboard.press("Escape");
  await guest.getByTestId("count").getByText("3", { exact: true }).waitFor();

  await button(owner, "Players").click();
  await dialog(owner).getByText("<img src=x>", { exact: true }).waitFor();
  assert.equal(await owner.locator("img[src=x]").count(), 0);
  assert.equal(await dialog(owner).getByText(/^Ban/).count(), 0);
  await dialog(owner).getByLabel("Tell everybody").fill("Hello");
  await button(owner, "Announce").click();
  await owner.getByRole("alert").getByText("add wrap.console.announce").waitFor();
  await shot(owner, "wrapped-players");
  await button(owner, "Kick ..").click();
  await button(dialog(owner), "Kick").click();
  await button(owner, "Kick ..").waitFor({ state: "detached" });

  const staff = await visit(`/admin#token=${adminToken}`, { dark: true });
  await staff.getByRole("link", { name: "Worlds", exact: true }).click();
  await staff.getByRole("link", { name: "Quarry" }).click();
  await staff.getByRole("link", { name: "Who is on" }).click();
  await button(staff, "Kick Sam").waitFor();
  await shot(staff, "wrapped-console-players");
  await button(staff, "Kick <img src=x>").click();
  await button(dialog(staff), "Kick").click();
  await button(staff, "Done").click();
  await button(staff, "Kick <img src=x>").waitFor({ state: "detached" });
  assert.equal((await rest(adminToken, "GET", `/v1/proxies/${id}/unticketed`)).items[0].name, "Sam");

  await staff.getByRole("link", { name: "Live tree" }).click();
  await button(staff, "Archive").click();
  await button(dialog(staff), "Archive").click();
  await dialog(staff).getByText(unsaved).waitFor();
  await button(staff, "Done").click();
  await staff.getByRole("link", { name: "History", exact: true }).click();
  await staff.getByText("Instances of").click();
  await staff.getByText(unsaved).nth(1).waitFor();
  await shot(staff, "wrapped-console-history");
  await button(owner, "History").click();
  await owner.getByText("Not saved: the last save was not made").waitFor();
  assert.equal(await owner.getByText(unsaved).count(), 0, "a game's own words are for staff");
  await shot(owner, "wrapped-history");
});

test("a first revision that never starts is shown as failing, with its log", async () => {
  await rest(adminToken, "POST", "/v1/apply", {
    builds: [{ name: "broken", command: ["broken"], ports: { game: 7777 } }],
    profiles: [{ name: "broken", build: "broken", zones: [{ name: "main", max_players: 8 }] }],
    proxies: [{ code: "broken", name: "Broken", profile: "broken", always_on: true }],
  });
  const page = await visit(`/admin#token=${adminToken}`);
  await page.getByRole("link", { name: "Builds", exact: true }).click();
  const build = page.getByRole("region", { name: "broken", exact: true });
  await build.getByText("failing", { exact: true }).waitFor();
  assert.equal(await build.getByText("serving", { exact: true }).count(), 0);
  await look(page, "failing-build");
  await button(build, "Read its log").click();
  await page.getByRole("dialog", { name: "Log of broken" }).waitFor();
});
