import { WebSocket } from "ws";
import { member } from "../json.js";
import { baseOf, Problem } from "../problem.js";
import { retryAfterOf } from "../wait.js";
import { backoff, maxFrame, refusal, Requests } from "./requests.js";
const openTimeout = 10_000;
const maxUnanswered = 3;
/** The back-off starts again only after a link that lasted this long. */
const steadyAfter = 1000;
/** In seconds. A game that is disconnected much longer counts as failed. */
const maxRetryAfter = 20;
const maxProblem = 4096;
/** The refusals that can end a game, by HTTP status. The link's close codes are these plus 4000. */
const finalCodes = { 401: "unauthenticated", 410: "instance_over" };
/** Gives a refused dial's final code, if the answer is the manager's own: a proxy may answer anything. */
async function refusalCode(response) {
    const expected = finalCodes[response.statusCode ?? 0];
    if (!expected)
        return undefined;
    try {
        let body = "";
        for await (const chunk of response)
            if ((body += String(chunk)).length > maxProblem)
                return undefined;
        const { title, status, code, detail } = JSON.parse(body);
        return title && detail && status === response.statusCode && code === expected ? expected : undefined;
    }
    catch {
        return undefined;
    }
}
const badToken = (why) => new Problem("unauthenticated", `${why}; use the token that this instance was given`);
/** Keeps a socket to the manager: it dials, says hello, sends heartbeats and redials until the instance is over. */
export class Link {
    requests = new Requests();
    #url;
    #token;
    #game;
    #socket;
    /** Runs the next redial, timeout or heartbeat. */
    #timer;
    #linkedAt;
    #everLinked = false;
    #failures = 0;
    #unanswered = 0;
    #readiness;
    #readyRefused = false;
    constructor({ WORLDTREE_URL, JWT_TOKEN }, game) {
        this.#url = `${baseOf(WORLDTREE_URL).replace(/^http/, "ws")}/v1/link`;
        if (!/^[!-~]+$/.test(JWT_TOKEN ?? ""))
            throw badToken("JWT_TOKEN is not a token");
        this.#token = JWT_TOKEN;
        this.#game = game;
        this.#dial();
    }
    /** Says `ready`, now and on every later socket. */
    ready(readiness) {
        this.#readiness = readiness;
        this.#sendReady();
    }
    /** Sends the roster now, if the link is up. */
    report() {
        if (this.#linkedAt !== undefined)
            this.#send({ type: "heartbeat", ...this.#game.roster() });
    }
    end(why) {
        this.requests.end(why);
        this.#disconnect();
        this.#game.ended(why);
    }
    #dial() {
        const headers = { Authorization: `Bearer ${this.#token}` };
        const socket = new WebSocket(this.#url, { headers, maxPayload: maxFrame, perMessageDeflate: false });
        this.#socket = socket;
        socket.on("open", () => this.#send({ type: "hello", ...this.#game.roster() }));
        socket.on("message", (data) => this.#read(String(data)));
        socket.on("unexpected-response", async (_, response) => {
            const code = await refusalCode(response);
            if (socket !== this.#socket)
                return;
            const retryAfter = retryAfterOf(response.headers["retry-after"], maxRetryAfter);
            this.#closed(code, `the answer was ${response.statusCode}`, retryAfter);
        });
        socket.on("close", (code) => this.#closed(finalCodes[code - 4000], `the socket closed with ${code}`));
        socket.on("error", (error) => this.#dropped(error.message || error.name));
        this.#timer = setTimeout(() => this.#dropped("the manager did not answer"), openTimeout);
    }
    #read(text) {
        let message;
        try {
            message = Object.assign(JSON.parse(text), { text });
        }
        catch {
            return this.#dropped("the manager sent a malformed message");
        }
        if (this.requests.deliver(message))
            return;
        if (message.type === "start")
            this.#started(text);
        else if (message.type === "heartbeat")
            this.#unanswered = 0;
        else if (message.type !== "error")
            this.#game.notice(message);
        else if (message.code === "instance_over")
            this.end(refusal(message));
        else if (this.#linkedAt === undefined)
            this.#dropped(refusal(message).detail);
        else {
            this.#readyRefused ||= message.id === "ready" && message.code === "unavailable";
            this.#game.warn(`a message was refused: ${message.detail} (${message.code})`);
        }
    }
    #started(text) {
        const start = JSON.parse(text);
        start.proxy.data = member(member(text, "proxy").text, "data");
        const again = this.#everLinked;
        this.#everLinked = true;
        this.#linkedAt = performance.now();
        this.#unanswered = 0;
        clearTimeout(this.#timer);
        this.#timer = setInterval(() => this.#heartbeat(), (start.heartbeat_seconds || 1) * 1000);
        for (const topic of this.#game.topics())
            this.#send({ type: "subscribe", ...topic });
        this.#sendReady();
        if (again)
            this.report(); // The game may have changed since its hello.
        this.requests.up((frame) => this.#socket?.send(frame));
        this.#game.linked(start, again);
    }
    #heartbeat() {
        if (++this.#unanswered > maxUnanswered)
            return this.#dropped("three heartbeats went unanswered");
        this.report();
        if (this.#readyRefused)
            this.#sendReady();
    }
    #sendReady() {
        this.#readyRefused = false;
        // `ready` is answered only if it is refused. The id identifies that answer.
        if (this.#readiness && this.#linkedAt !== undefined)
            this.#send({ ...this.#readiness, type: "ready", id: "ready" });
    }
    #send(message) {
        this.#socket?.send(JSON.stringify(message));
    }
    #closed(code, fault, retryAfter = 0) {
        if (code === "instance_over")
            this.end(new Problem("instance_over", "the instance is over"));
        else if (code === "unauthenticated" && !this.#everLinked)
            this.end(badToken("the manager refused JWT_TOKEN"));
        else
            this.#dropped(fault, retryAfter);
    }
    #dropped(fault, retryAfter = 0) {
        if (this.#linkedAt !== undefined && performance.now() - this.#linkedAt > steadyAfter)
            this.#failures = 0;
        this.#disconnect();
        const delay = Math.max(backoff(this.#failures++), retryAfter * (1000 + Math.random() * 500));
        this.#timer = setTimeout(() => this.#dial(), delay);
        this.#game.warn(`the link is down, and will be redialled: ${fault}`);
    }
    #disconnect() {
        clearTimeout(this.#timer);
        // Ending a handshake raises an error, which must find a listener.
        this.#socket?.removeAllListeners().on("error", () => undefined).terminate();
        this.#socket = this.#linkedAt = undefined;
        this.requests.down();
    }
}
