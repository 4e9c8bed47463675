// What the tests share. ../sdk_test.go installs the package, starts the manager and sets the environment.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@worldtree/sdk/client";
import { Server, type Assignment, type ServerOptions } from "@worldtree/sdk/game";
import { WebSocket, WebSocketServer } from "ws";

const { WORLDTREE_URL: url = "", WORLDTREE_SECRET: secret = "", WORLDTREE_CONTROL: control } = process.env;
assert(control, "Run this through Go: go test ./sdk/typescript");

/** Signs a token, as a studio's backend would. */
export function token(sub: string, role = "player", seconds = 3600): string {
  const encode = (part: object): string => Buffer.from(JSON.stringify(part)).toString("base64url");
  const claims = { sub, role, exp: Math.floor(Date.now() / 1000) + seconds };
  const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode(claims)}`;
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}

export const admin = new Client(url, { token: token("admin", "admin") });
export const player = (id: string): Client => admin.as(token(id));

export async function post(path: string, body: object = {}): Promise<void> {
  const headers = { "Content-Type": "application/json" };
  await admin.fetch(new Request(url + path, { method: "POST", body: JSON.stringify(body), headers }));
}

export async function eventually(what: string, condition: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(10)) {
    assert(Date.now() < deadline, `timed out waiting for ${what}`);
  }
}

export interface Frame {
  type: string;
  [field: string]: unknown;
}

/** Stands between the SDK and the manager, and breaks what a test tells it to. */
export class Relay {
  url = "";
  /** The HTTP calls that came, and the frames that went towards the manager. */
  readonly calls: string[] = [];
  readonly sent: Frame[] = [];
  /** May answer a call itself. `pass` makes the call, and gives the manager's answer. */
  onCall?: (response: ServerResponse, pass: () => Promise<Response>) => unknown;
  /** Give the frame to pass on: the same, another, or none. */
  up: (frame: Frame, socket: WebSocket) => Frame | undefined = (frame) => frame;
  down: (frame: Frame) => Frame | undefined = (frame) => frame;
  /** Refuses handshakes with this status. A 429 has a Retry-After of 1 s. */
  refusing = 0;
  refusalBody = "";
  readonly #sockets = new WebSocketServer({ noServer: true });

  static async start(t: TestContext): Promise<Relay> {
    const relay = new Relay();
    const http = createServer((request, response) =>
      void relay.#serve(request, response).catch(() => response.destroy()));
    http.on("upgrade", (request, socket, head) => {
      socket.on("error", () => undefined);
      const refuse = (status: number | undefined, body: string): void => {
        const head = `Retry-After: ${status === 429 ? 1 : 0}\r\nContent-Length: ${Buffer.byteLength(body)}`;
        socket.end(`HTTP/1.1 ${status} No\r\n${head}\r\n\r\n${body}`);
      };
      if (relay.refusing) return refuse(relay.refusing, relay.refusalBody);
      const { authorization } = request.headers;
      const headers = authorization ? { authorization } : {};
      const far = new WebSocket(url.replace("http", "ws") + request.url, { headers });
      far.on("error", () => socket.end());
      far.on("unexpected-response", async (_, response) => {
        refuse(response.statusCode, await text(response));
        far.terminate();
      });
      far.on("open", () => relay.#sockets.handleUpgrade(request, socket, head, (near) => relay.#join(near, far)));
      socket.on("close", () => far.terminate());
    });
    await once(http.listen(0, "127.0.0.1"), "listening");
    relay.url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
    t.after(() => {
      relay.cut();
      http.close().closeAllConnections();
    });
    return relay;
  }

  cut(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
  }

  /** Sends a frame as if from the manager. */
  say(frame: Frame): void {
    for (const socket of this.#sockets.clients) socket.send(JSON.stringify(frame));
  }

  /** Cuts the link in place of the next frame of a type from the manager. */
  lose(type: string): void {
    this.down = (frame) => {
      if (frame.type !== type) return frame;
      this.down = (frame) => frame;
      return void this.cut();
    };
  }

  of(type: string): Frame[] {
    return this.sent.filter((frame) => frame.type === type);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = request;
    const body = (await text(request)) || undefined;
    const names = ["authorization", "content-type", "idempotency-key"];
    const kept = Object.entries(headers).filter(([name]) => names.includes(name)) as [string, string][];
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const pass = () => fetch(url + request.url, { method, body, headers: kept, signal: gone.signal });
    this.calls.push(`${method} ${request.url}`);
    await this.onCall?.(response, pass);
    if (response.headersSent || response.destroyed) return;
    const answer = await pass();
    response.writeHead(answer.status).end(await answer.text());
  }

  #join(near: WebSocket, far: WebSocket): void {
    // A frame that is not changed goes on as it came, with its large numbers.
    const pass = (to: WebSocket, data: string, change: (frame: Frame) => Frame | undefined): void => {
      const frame = JSON.parse(data) as Frame;
      const changed = change(frame);
      if (changed) to.send(changed === frame ? data : JSON.stringify(changed));
    };
    near.on("error", () => undefined);
    near.on("message", (data) =>
      pass(far, String(data), (frame) => {
        this.sent.push(frame);
        return this.up(frame, near);
      }),
    );
    far.on("message", (data) => pass(near, String(data), (frame) => this.down(frame)));
    far.on("close", (code) => (code >= 4000 ? near.close(code) : near.terminate()));
  }
}

/** Waits for the manager to start a game, which the test is to play. */
export async function nextAssignment(): Promise<Assignment> {
  return (await (await fetch(`${control}/assignment`)).json()) as Assignment;
}

/** A new world of two seats, whose game is the SDK behind a relay. */
export async function wake(t: TestContext, options: ServerOptions = {}) {
  const world = await admin.createProxy({ name: "Played", profile: "scripted", data: { seed: 2n ** 63n + 1n } });
  await player("ada").join(world.id);
  const relay = await Relay.start(t);
  const assignment = { ...(await nextAssignment()), WORLDTREE_URL: relay.url };
  const server = await Server.connect(assignment, { warn: (text) => t.diagnostic(text), ...options });
  t.after(() => server.close());
  server.ready();
  const enter = async (id: string) => server.admit((await player(id).seat(world.id)).ticket ?? "");
  return { world, relay, server, assignment, enter };
}
