// The player's half as Node loads it: before version 22 it has no WebSocket of its own.
import { WebSocket } from "ws";
import { sockets } from "./socket.js";
sockets.open = (url) => new WebSocket(url);
export * from "./index.js";
