// What every browser test needs. TestBrowser in ../browser_test.go starts the manager and sets the environment.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { contextOptions, inFirefox, launchBrowser } from "./launch.js";

const { env } = process;
assert(env.WORLDTREE_CONTROL, "Run this through Go: go test ./web -run Browser/NAME");

export const url = env.WORLDTREE_URL;
/** The same manager, over HTTPS and under a path prefix. */
export const prefixed = env.WORLDTREE_PREFIXED_URL;
export const adminToken = env.WORLDTREE_ADMIN_TOKEN;

/** How long anything is waited for. It is generous, for loaded machines. */
export const timeout = 60_000;

const scale = env.WORLDTREE_SHOTS ? 1 : 0.5;
const faults = [];
let browser;
let interrupted = false;

/** Signs a token, as a studio's backend would. */
export function token(sub, role = "player", seconds = 3600) {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const claims = { sub, role, exp: Math.floor(Date.now() / 1000) + seconds };
  const text = `${encode({ alg: "HS256", typ: "JWT" })}.${encode(claims)}`;
  return `${text}.${createHmac("sha256", env.WORLDTREE_SECRET).update(text).digest("base64url")}`;
}

/** The script's one browser, which is closed after its last test. */
const launch = () => (browser ??= launchBrowser(scale));

/** Chromium logs the API's refusals, and connections cut by a restart, though the page has dealt with them. */
function expected(message) {
  const text = message.text();
  const fromAPI = message.location().url.includes("/v1/");
  if (fromAPI && /responded with a status of 4\d\d/.test(text)) return true;
  const cut = text.startsWith("WebSocket connection to") || (fromAPI && /net::ERR_|status of 503/.test(text));
  return interrupted && cut;
}

/**
 * A page with storage of its own, on which goto("/admin") works, until the test ends. A console, page or CSP error
 * fails the test, unless a pattern in `allow` matches it.
 */
export async function newPage({ phone = false, dark = false, allow = [] } = {}) {
  const context = await (await launch()).newContext({
    baseURL: url,
    ignoreHTTPSErrors: true,
    viewport: phone ? { width: 390, height: 844 } : { width: 1280, height: 800 },
    deviceScaleFactor: scale,
    ...contextOptions({ phone, dark }),
  });
  context.setDefaultTimeout(timeout);
  const report = (text) => allow.some((pattern) => pattern.test(text)) || faults.push(text);
  context.on("weberror", (fault) => report(fault.error().stack || String(fault.error())));
  context.on("console", (message) => {
    if (message.type() === "error" && !expected(message)) report(`${message.text()} (${message.location().url})`);
  });
  await context.addInitScript(() => {
    addEventListener("securitypolicyviolation", (e) => console.error(`CSP: ${e.violatedDirective} ${e.blockedURI}`));
  });
  return context.newPage();
}

/** A new page, at a path. */
export async function visit(path, options) {
  const page = await newPage(options);
  await page.goto(path);
  return page;
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const dialog = (page) => page.locator("dialog[open]").last();
export const playing = (page) => page.locator("[data-status=playing]").waitFor();

/** Calls the API, and returns the answer's JSON. A refusal throws. */
export async function rest(bearer, method, path, body) {
  const response = await fetch(url + path, {
    method,
    // A kept connection would not outlive a restart.
    headers: { Connection: "close", ...(bearer && { Authorization: `Bearer ${bearer}` }) },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
  const text = await response.text();
  assert(response.ok, `${method} ${path}: ${response.status} ${text}`);
  return text ? JSON.parse(text) : undefined;
}

async function control(order) {
  interrupted = true;
  const response = await fetch(`${env.WORLDTREE_CONTROL}/${order}`, { method: "POST" });
  assert(response.ok, `${order}: ${response.status}`);
}

/** Stops the manager. Its games go on, and new connections wait for start(). */
const stop = () => control("stop");
const start = () => control("start");

/** Stops the manager, awaits `meanwhile` if there is one, and starts it again. */
export async function restart(meanwhile) {
  await stop();
  try {
    await meanwhile?.();
  } finally {
    await start();
  }
}

/** Writes NAME.png, if WORLDTREE_SHOTS names a folder. */
export async function shot(page, name, options = {}) {
  if (env.WORLDTREE_SHOTS) await page.screenshot({ path: join(env.WORLDTREE_SHOTS, `${name}.png`), ...options });
}

/** Requires that nothing is wider than the window. */
export async function fits(page) {
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  const scrollbar = await page.evaluate(() => innerWidth - document.documentElement.clientWidth);
  assert.equal(width + (inFirefox ? scrollbar : 0), page.viewportSize().width);
}

/** The path of the script's one download, once it is whole. Firefox's driver has no event for it. */
export async function downloaded() {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(50)) {
    const [name, ...others] = readdirSync(env.WORLDTREE_DOWNLOADS);
    if (!name || others.length > 0 || /\.(part|crdownload)$/.test(name)) continue;
    const path = join(env.WORLDTREE_DOWNLOADS, name);
    if (statSync(path).size > 0) return path;
  }
  assert.fail("nothing was downloaded");
}

/** Has window.gameSocket be the page's last socket to a game. */
export const spyOnGameSocket = (page) =>
  page.addInitScript(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (text) {
      if (!this.url.includes("/v1/")) window.gameSocket = this;
      send.call(this, text);
    };
  });

/** Requires that the page fits a small phone, and pictures it at both widths. */
export async function look(page, name) {
  await page.setViewportSize({ width: 360, height: 740 });
  await shot(page, `${name}-phone`);
  await fits(page);
  await page.setViewportSize({ width: 1280, height: 800 });
  await shot(page, name);
}

const checkFaults = () => assert.deepEqual(faults.splice(0), [], "the browser reported errors");

// A page that was left open would go on polling and drawing.
afterEach(async () => {
  for (const context of (await browser)?.contexts() ?? []) {
    for (const page of context.pages()) await page.unrouteAll({ behavior: "ignoreErrors" });
    await context.close();
  }
  checkFaults();
});
after(async () => {
  await (await browser)?.close();
  checkFaults();
});
