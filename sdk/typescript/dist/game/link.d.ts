import { Problem } from "../problem.js";
import type { Assignment, Start } from "./messages.js";
import { Requests, type Message } from "./requests.js";
/** What the link needs of the game. */
export interface Game {
    /** The topics that it has subscribed to. */
    topics(): Iterable<object>;
    roster(): {
        players: {
            player: string;
            visit: number;
        }[];
        joinable: boolean;
    };
    /** Called for the `start` of each socket. */
    linked(start: Start, again: boolean): void;
    /** Gets the messages that answer no request. */
    notice(message: Message): void;
    ended(why: Problem): void;
    warn(text: string): void;
}
/** Keeps a socket to the manager: it dials, says hello, sends heartbeats and redials until the instance is over. */
export declare class Link {
    #private;
    readonly requests: Requests;
    constructor({ WORLDTREE_URL, JWT_TOKEN }: Assignment, game: Game);
    /** Says `ready`, now and on every later socket. */
    ready(readiness: object): void;
    /** Sends the roster now, if the link is up. */
    report(): void;
    end(why: Problem): void;
}
