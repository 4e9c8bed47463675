import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, button, dialog, newPage, playing, rest, shot, spyOnGameSocket, visit } from "./site.js";

const world = (code) => rest(adminToken, "GET", `/v1/proxies/${code}`);

test("a sleeping world shows its address, and one with a password says to join first", async () => {
  const { address } = await world("quarry");
  for (const phone of [false, true]) {
    const page = await visit("/", { phone });
    await button(page, "Address of Quarry").click();
    await dialog(page).getByText("which wakes the world").waitFor();
    await button(page.getByRole("group", { name: "Address" }), "Copy").click();
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), address);
    await shot(page, `gateway-address-${phone}`);
    await page.keyboard.press("Escape");
    await shot(page, `gateway-list-${phone}`);
    await button(page, "Address of Vault").click();
    await dialog(page).getByText("Join it here first").waitFor();
  }
  assert.equal((await world("quarry")).state, "sleeping");
});

test("the demo is played through the gateway, and the console counts its traffic", async () => {
  const guest = await newPage();
  await spyOnGameSocket(guest);
  await guest.goto("/");
  await button(guest, "Join Meadow").click();
  await playing(guest);
  assert((await guest.evaluate(() => window.gameSocket.url)).startsWith((await world("meadow")).address));

  const staff = await visit(`/admin#token=${adminToken}`);
  await staff.getByRole("link", { name: "Gateways" }).click();
  await staff.getByRole("region", { name: "Gateways" }).getByText("edge").waitFor();
  const link = staff.getByRole("region", { name: "Traffic" }).getByRole("link", { name: "Meadow" });
  await link.waitFor();
  await shot(staff, "gateway-console");
  await link.click();
  await staff.locator(".card", { hasText: "Sent to players" }).getByText(/^[1-9][\d.]* k?B$/).waitFor();
  await staff.locator(".card", { hasText: "Open connections" }).getByText("1", { exact: true }).waitFor();
  await shot(staff, "gateway-world");
});
