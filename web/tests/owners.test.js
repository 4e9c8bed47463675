import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { before, test } from "node:test";
import {
  adminToken, button, dialog, downloaded, look, newPage, playing, prefixed, rest, spyOnGameSocket, token, visit,
} from "./site.js";

const admin = (method, path, body) => rest(adminToken, method, path, body);
const create = (name, more) => admin("POST", "/v1/proxies", { name, profile: "realm", owner: "olga", ...more });
const list = (page, name) => dialog(page).getByRole("list", { name, exact: true });
const row = (page, name) => page.getByTestId("world").filter({ hasText: name });

before(() =>
  admin("POST", "/v1/apply", {
    profiles: [{
      name: "realm", build: "demo", player_created: true, owner_console: "write",
      zones: [
        { name: "commons", map: "Meadow", max_players: 8 },
        { name: "cave", map: "Cave", kind: "dungeon", max_players: 2 },
      ],
      settings: {
        pvp: { type: "bool", label: "Fights", public: true },
        seed: { type: "text", label: "World seed", pattern: "[0-9]*" },
      },
    }],
  }));

async function enter(page, player, world, password) {
  await page.goto(`/#join=${world.code}&token=${token(player)}`);
  await dialog(page).getByLabel("Your name").fill(`${player} the <b>Bold`);
  if (password) await dialog(page).getByLabel("Password").fill(password);
  await dialog(page).getByRole("button", { name: /^Join/ }).click();
  await playing(page);
  return page;
}

async function stop(world) {
  const { collection_id } = await admin("GET", `/v1/proxies/${world.id}`);
  await admin("POST", `/v1/collections/${collection_id}/archive?wait=60s`, {});
}

test("an owner manages from inside the game: names, access, settings and the console", async () => {
  const world = await create("A cottage with a rather long name");
  const ann = await enter(await newPage(), "ann", world);
  await button(ann, "Leave").click();
  await button(ann, "Visited").click();
  await row(ann, world.name).waitFor();
  await look(ann, "visited");

  const owner = await enter(await newPage(), "olga", world);
  await look(owner, "owner-game");
  await button(owner, "Manage").click();
  await button(owner, "Players").click();
  await list(owner, "Recent players").getByText("ann the <b>Bold").waitFor();
  await look(owner, "owner-players");
  await button(owner, "Ban ann the <b>Bold").click();
  await button(dialog(owner), "Ban").click();
  await button(owner, "Unban ann the <b>Bold").click();
  await dialog(owner).getByText("Nobody is banned.").waitFor();
  assert(await owner.evaluate(() => Boolean(document.activeElement.closest("dialog"))), "the focus is kept");

  await button(owner, "Access").click();
  await owner.getByLabel("Co-owners: a recent player").fill("ann");
  await button(owner, "Add").click();
  await list(owner, "Co-owners").getByText("ann the <b>Bold").waitFor();
  await look(owner, "owner-access");

  await button(owner, "Settings").click();
  await dialog(owner).getByLabel("Fights").check();
  await dialog(owner).getByLabel("World seed").fill("abc");
  await button(dialog(owner), "Save").click();
  await dialog(owner).getByRole("alert").getByText(/^World seed must match/).waitFor();
  await look(owner, "owner-settings");
  await dialog(owner).getByLabel("World seed").fill("42");
  await button(dialog(owner), "Save").click();
  await owner.getByText("Saved.").waitFor();
  assert.deepEqual((await admin("GET", `/v1/proxies/${world.id}`)).settings, { pvp: true, seed: "42" });
  await button(ann, "All worlds").click();
  await ann.getByLabel("Fights").selectOption("true");
  await row(ann, "The Meadow").waitFor({ state: "detached" });
  await row(ann, world.name).waitFor();

  // Games that run inside the test have no output.
  await owner.route("**/console?*", (route) => route.fulfill({ json: { text: "Ready.\n", next: 1 } }));
  await button(owner, "Console").click();
  await owner.getByRole("region", { name: "Output" }).waitFor();
  await owner.getByLabel("Command").fill("say hello");
  const sent = owner.waitForResponse((response) => response.request().method() === "POST");
  await button(owner, "Send").click();
  assert.equal((await sent).status(), 204);
  await look(owner, "owner-console");

  await button(owner, "History").click();
  await dialog(owner).getByLabel("A snapshot of the world now").fill("Today");
  await button(owner, "Keep it").click();
  await button(list(owner, "Snapshots"), "Copy").click();
  await button(owner.getByRole("dialog", { name: "Copy this world?" }), "Copy").click();
  const givenUp = owner.waitForRequest((request) => request.method() === "DELETE");
  await button(dialog(owner), "Join").click();
  assert.equal(new URL((await givenUp).url()).pathname, `/v1/proxies/${world.id}/join`, "the first seat is given up");
  await playing(owner);
});

test("a snapshot is kept, restored, undone after a reload, and copied", async () => {
  const world = await create("Mill");
  await (await enter(await newPage(), "olga", world)).close();
  const page = await visit(`/?mine=true&q=mill#token=${token("olga")}`);
  const history = async () => {
    await button(page, "Manage Mill").click();
    await button(page, "History").click();
  };
  await history();
  await dialog(page).getByLabel("A snapshot of the world now").fill("Spring");
  await button(page, "Keep it").click();
  await list(page, "Snapshots").getByText("Spring").waitFor();
  await stop(world);
  await list(page, "Runs").getByText("as it is now").waitFor();
  await button(list(page, "Snapshots"), "Restore").click();
  await button(page.getByRole("dialog", { name: "Restore this world?" }), "Restore").click();
  await list(page, "Snapshots").getByText("as it is now").waitFor();
  await look(page, "owner-history");
  await page.reload();
  await history();
  await button(page, "Undo").click();
  await list(page, "Runs").getByText("as it is now").waitFor();
  await button(list(page, "Snapshots"), "Copy").click();
  await button(page.getByRole("dialog", { name: "Copy this world?" }), "Copy").click();
  await page.getByRole("heading", { name: "Copy of Mill" }).first().waitFor();
});

test("a member follows a leader who stops and joins again, or comes late, and keeps their name", async () => {
  const world = await create("Camp", { owner: "lea" });
  const { code } = await rest(token("lea"), "POST", "/v1/parties");
  const member = await visit(`/#party=${code}`);
  await button(member, "Join the party").click();
  await button(member, "Leave the party").waitFor();
  const name = () => member.evaluate(() => localStorage.getItem("worldtree.player.name"));
  const first = await name();
  await member.reload();
  await button(member, "Visited").waitFor();
  assert(first && first === (await name()));

  const leader = await enter(await newPage(), "lea", world);
  await playing(member);
  await stop(world);
  await member.getByText("This world is closing").waitFor();
  await button(leader, "Join again").click();
  await playing(member);

  await rest(token("late"), "POST", `/v1/parties/${code}/join`);
  const late = await visit(`/#token=${token("late")}`);
  await button(late, "Follow them").click();
  await playing(late);
});

test("a changed password is asked for, a dungeon warns on a phone, and an ended world says so", async () => {
  const world = await create("Vault", { password: "old" });
  const page = await newPage({ phone: true });
  await spyOnGameSocket(page);
  await enter(page, "pat", world, "old");
  await admin("PATCH", `/v1/proxies/${world.id}`, { password: "new" });
  await page.evaluate(() => window.gameSocket.close());
  await dialog(page).getByText("This world's password has changed.").waitFor();
  await dialog(page).getByLabel("Password").fill("new");
  await button(dialog(page), "Join").click();
  await playing(page);

  await page.getByRole("button", { name: "Go to Cave" }).click();
  await page.getByText("A dungeon is not saved").waitFor();

  await admin("DELETE", `/v1/proxies/${world.id}`);
  await page.getByRole("heading", { name: "This world has ended" }).waitFor();
  assert.equal(await button(page, "Join again").count(), 0);
  const invited = await visit(`/#join=${world.code}`);
  await dialog(invited).getByText(/has ended/).first().waitFor();
  assert.equal(await button(dialog(invited), "Join").count(), 0);
});

test("leaving a game keeps the list's place and the focus", async () => {
  for (let n = 10; n < 40; n++) await create(`Row ${n}`, { owner: undefined });
  const page = await visit(`/?q=row&sort=name#token=${token("sam")}`);
  await row(page, "Row 10").waitFor();
  await page.mouse.move(640, 500);
  await page.mouse.wheel(0, 1200);
  const join = button(page, "Join Row 26");
  await join.focus();
  const { y } = await join.boundingBox();
  await page.keyboard.press("Enter");
  await playing(page);
  await button(page, "Leave").click();
  await join.and(page.locator(":focus")).waitFor();
  assert.equal((await join.boundingBox()).y, y);
});

test("over HTTPS under a prefix, the list is live, a folder goes up and down, and the other pages open", async () => {
  await admin("POST", "/v1/apply", {
    builds: [{
      name: "stock", command: ["stock"], ports: { game: "30000/udp" },
      wrap: { ready: { log: "up" }, players: { query: { protocol: "a2s" } }, folder: {} },
    }],
    profiles: [{ name: "stock", build: "stock", owner_uploads: true, zones: [{ name: "main", max_players: 8 }] }],
  });
  const page = await visit(`${prefixed}/?q=quarry#token=${token("olga")}`);
  await button(page, "Visited").waitFor();
  await create("Quarry", { profile: "stock" });
  await button(page, "Manage Quarry").click();
  assert((await page.getByRole("group", { name: "Invite link" }).textContent()).includes(`${prefixed}/#join=`));
  await button(page, "Files").click();
  const buffer = execFileSync("tar", ["-c", "-C", import.meta.dirname, "site.js"]);
  const file = { name: "world.tar", mimeType: "application/x-tar", buffer };
  await page.getByLabel("Replace the folder").setInputFiles(file);
  await button(page, "Upload").click();
  await button(page, "Download").click();
  const got = execFileSync("tar", ["-xOf", await downloaded()]);
  assert(got.equals(readFileSync(`${import.meta.dirname}/site.js`)));
  await look(page, "owner-files");

  await page.goto(`${prefixed}/admin#token=${adminToken}`);
  await page.getByText("Recent failures").waitFor();
  await page.goto(`${prefixed}/docs/#join`);
  await page.locator("#join").getByText("If it is refused").waitFor();
});
