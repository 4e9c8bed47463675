// The peer: a Colyseus server with rooms of 40, on Redis if PEER_REDIS_URL is set and in memory otherwise.
import { createHmac, createSecretKey, timingSafeEqual } from "node:crypto";
import { createEndpoint, createRouter, matchMaker, Room, Server } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";

const { PEER_PORT, PEER_REDIS_URL, PEER_SECRET } = process.env;
const key = createSecretKey(PEER_SECRET, "utf8");
const HOUR = 3600;

class Field extends Room {
  maxClients = 40;
  // An empty room stays, as worldtree's shards do.
  autoDispose = false;
  // No timer runs in a sample: a seat is held as long as worldtree's, and there is no state to send.
  seatReservationTimeout = HOUR;
  patchRate = HOUR * 1000;

  // The static onAuth runs at matchmaking, where worldtree checks its token too. This is the least that HS256 takes.
  static async onAuth(token) {
    const [header, payload, signature] = token.split(".");
    const expected = createHmac("sha256", key).update(`${header}.${payload}`).digest();
    if (!timingSafeEqual(expected, Buffer.from(signature, "base64url"))) return false;
    const { sub, exp } = JSON.parse(Buffer.from(payload, "base64url"));
    return exp > Date.now() / 1000 && { player: sub };
  }

  // Colyseus leaves these running, and they would keep every past sample on the heap.
  onDispose() {
    Object.values(this._reservedSeatTimeouts).forEach(clearTimeout);
  }
}

// Replaces all rooms with so many empty ones, and says how many seats the old ones held.
const reset = createEndpoint("/reset/:rooms", { method: "POST" }, async ({ params }) => {
  const seats = (await matchMaker.query()).reduce((sum, room) => sum + room.clients, 0);
  await Promise.all(matchMaker.disconnectAll());
  const rooms = await Promise.all(Array.from({ length: Number(params.rooms) }, () => matchMaker.createRoom("field", {})));
  return { seats, rooms: rooms.map((room) => room.roomId) };
});

const server = new Server({
  transport: new WebSocketTransport(),
  greet: false,
  // Its own handler would also catch a crash, and wait for the rooms.
  gracefullyShutdown: false,
  ...(PEER_REDIS_URL && { presence: new RedisPresence(PEER_REDIS_URL), driver: new RedisDriver(PEER_REDIS_URL) }),
});
server.router = createRouter({ reset });
server.define("field", Field);
await server.listen(Number(PEER_PORT), "127.0.0.1");
