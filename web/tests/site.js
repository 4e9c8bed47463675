// What every browser test needs. TestBrowser in ../browser_test.go starts the manager and sets the environment.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { chromium } from "playwright-core";

const { env } = process;
assert(env.WORLDTREE_CONTROL, "Run this through Go: go test ./web -run Browser/NAME");

export const url = env.WORLDTREE_URL;
export const adminToken = env.WORLDTREE_ADMIN_TOKEN;
export const serviceToken = env.WORLDTREE_SERVICE_TOKEN;

/** How long anything is waited for. It is generous, for loaded machines. */
export const patience = 60_000;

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
export function launch() {
  browser ??= chromium.launch({
    executablePath: env.WORLDTREE_CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
  return browser;
}

/** Chromium logs the API's refusals, and connections cut by a restart, though the page has dealt with them. */
function expected(message) {
  const text = message.text();
  const fromAPI = message.location().url.includes("/v1/");
  if (fromAPI && /responded with a status of 4\d\d/.test(text)) return true;
  return interrupted && (text.startsWith("WebSocket connection to") || (fromAPI && /net::ERR_|status of 503/.test(text)));
}

/**
 * A page with storage of its own, on which goto("/admin") works. A console, page or CSP error fails the test,
 * unless a pattern in `allow` matches it.
 */
export async function newPage({ phone = false, dark = false, allow = [] } = {}) {
  const chrome = await launch();
  const context = await chrome.newContext({
    baseURL: url,
    viewport: phone ? { width: 390, height: 844 } : { width: 1280, height: 800 },
    isMobile: phone,
    hasTouch: phone,
    colorScheme: dark ? "dark" : "light",
    reducedMotion: "reduce",
    permissions: ["clipboard-read", "clipboard-write"],
  });
  context.setDefaultTimeout(patience);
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
export const stop = () => control("stop");
export const start = () => control("start");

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

const checkFaults = () => assert.deepEqual(faults.splice(0), [], "the browser reported errors");

afterEach(checkFaults);
after(async () => {
  await (await browser)?.close();
  checkFaults();
});
