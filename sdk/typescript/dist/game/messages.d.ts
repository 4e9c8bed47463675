import type { Json } from "../json.js";
import type { Connection, TopicScope } from "../wire.js";
/** Tells a game server which instance it is, and how to reach the manager. */
export interface Assignment {
    WORLDTREE_URL: string;
    JWT_TOKEN: string;
    SESSION_ID?: string;
    MAP?: string;
}
/** A further instance for this process, which is to listen on `ports`. */
export interface Assign extends Required<Assignment> {
    ports: Record<string, number>;
}
/** Which instance this is. */
export interface Start {
    instance_id: string;
    collection_id: string;
    channel: string;
    zone: string;
    kind: string;
    map: string;
    max_players: number;
    heartbeat_seconds: number;
    proxy: {
        id: string;
        name: string;
        mode: string;
        realm?: string;
        data: Json;
        settings?: Settings;
    };
    /** Where players can travel to. */
    zones: {
        name: string;
        kind: string;
        map: string;
    }[];
}
/** One player's stay in this instance, from `admit` to `leave`. */
export interface Visit {
    readonly player: string;
    readonly character: string;
    readonly visit: number;
    /** The player's save at admission: null for a newcomer. */
    readonly data: Json;
    readonly position: Json;
    /** In a realm: the character's id, and that of the last other world that it was in. */
    readonly character_id?: string;
    readonly came_from?: string;
}
/** Seats in another zone or world. */
export interface Tickets {
    /** By player. */
    tickets: Record<string, string>;
    connection: Connection;
    channel: string;
    proxy_id?: string;
}
/** Save and be done within `seconds`. The manager allows longer while it cannot store saves, so set no timeout. */
export interface Drain {
    reason: string;
    seconds: number;
}
/** A world's settings, by key. */
export type Settings = Record<string, boolean | number | string>;
/** A line that somebody has typed at the console. */
export interface Command {
    line: string;
    /** Their id. */
    from: string;
}
/** Another instance wrote a save. */
export interface Changed {
    scope: "world" | "zone";
    key: string;
    revision: number;
}
/** A message for the players, to be shown as plain text. */
export interface Announce {
    message: string;
    from: string;
}
/** What another instance, or a service, has published. */
export interface Published {
    scope: TopicScope;
    topic: string;
    data: Json;
    /** The id of that instance or service. An instance's message also has its world and channel. */
    from: string;
    proxy_id?: string;
    channel?: string;
}
