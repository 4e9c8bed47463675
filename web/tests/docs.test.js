import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { inFirefox } from "./launch.js";
import { adminToken, fits, rest, restart, shot, visit } from "./site.js";

const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

test("every route is listed, and search narrows them", async () => {
  const page = await visit("/docs");
  const { paths } = await rest(null, "GET", "/openapi.json");
  await page.locator("#join").waitFor();
  assert.equal(await page.locator(".docs-route").count(), Object.values(paths).flatMap(Object.keys).length);
  await shot(page, "docs");

  await page.getByRole("searchbox").fill("POST guest");
  await page.locator("#join").waitFor({ state: "detached" });
  assert.equal(await page.locator("#guest").count(), 1);
  await page.getByRole("searchbox").fill("no such route at all");
  await page.getByText("No route matches").waitFor();
});

test("a link opens its route, and the curl line works as copied", async () => {
  const page = await visit("/docs/#join", { dark: true });
  const join = page.locator("#join");
  await join.getByText("If left out, the player resumes in their last area.").waitFor();
  await join.getByText("Fields of connection").first().click();
  await join.getByText("host", { exact: true }).waitFor();
  await shot(page, "docs-route-dark");

  const builds = page.locator("#listBuilds");
  await builds.locator("summary").click();
  await builds.getByRole("button", { name: "Copy curl" }).click();
  await builds.getByText("Copied").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const { stdout } = await promisify(exec)(command, { env: { PATH: process.env.PATH, TOKEN: adminToken } });
  assert.equal(JSON.parse(stdout).items[0].name, "demo");
});

test("on a phone the page fits, keeps its theme, and outlives a restart", async () => {
  const page = await visit("/docs#listProxies", { phone: true });
  await page.getByRole("heading", { name: "Parameters" }).waitFor();
  await fits(page);
  await shot(page, "docs-phone");

  const light = await background(page);
  await page.getByRole("button", { name: "Switch to the dark theme" }).click();
  await page.reload();
  await page.getByRole("button", { name: "Switch to the light theme" }).waitFor();
  assert.notEqual(await background(page), light);

  const banner = page.getByText("Connection lost");
  await restart(() => banner.waitFor());
  await banner.waitFor({ state: "detached" });
});

test("text has AA contrast in both themes", async () => {
  const luminance = (rgb) => {
    const channels = rgb.match(/\d+/g).map((value) => value / 255);
    const [r, g, b] = channels.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const inks = ["text", "muted", "accent", "good", "warn", "bad"];
  const papers = ["bg", "surface", "raised"];
  const pairs = [["on-accent", "accent"], ...inks.flatMap((ink) => papers.map((paper) => [ink, paper]))];
  const page = await visit("/docs");
  for (const colorScheme of ["light", "dark"]) {
    if (!inFirefox) await page.emulateMedia({ colorScheme });
    else if (colorScheme === "dark") await page.getByRole("button", { name: "Switch to the dark theme" }).click();
    const colours = await page.evaluate((all) => {
      const resolve = (name) => {
        document.body.style.color = `var(--${name}, transparent)`;
        return getComputedStyle(document.body).color;
      };
      return all.map((pair) => pair.map(resolve));
    }, pairs);
    for (const colour of colours.flat()) assert.match(colour, /^rgb\(/);
    assert.equal(luminance(colours[1][1]) < 0.5, colorScheme === "dark", "the background follows the theme");
    for (const [i, pair] of colours.entries()) {
      const [dim, bright] = pair.map(luminance).sort((a, b) => a - b);
      assert((bright + 0.05) / (dim + 0.05) >= 4.5, `${pairs[i].join(" on ")}, ${colorScheme}`);
    }
  }
});
