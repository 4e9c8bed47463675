// What the manager sends and takes, under its own names. web/src/lib/conforms.ts holds these to the API's description.
import type { Json } from "./json.js";

/** One page of a list. The list is over only when `next_cursor` is null. */
export interface Page<T> {
  items: T[];
  next_cursor: string | null;
}

/** A world as players see it. */
export interface Proxy {
  id: string;
  code: string;
  name: string;
  description: string;
  profile: string;
  mode: string;
  /** The worlds of one realm share characters. */
  realm?: string;
  map: string;
  /** Empty if the proxy runs anywhere. */
  region: string;
  owner: string;
  owner_name?: string;
  /** Shown to the owners, services and admins. */
  co_owners?: string[] | null;
  /** With defaults. All but owners and staff see the public ones. */
  settings?: Record<string, unknown>;
  /** The message, while joins are refused for it. */
  maintenance?: string;
  public: boolean;
  has_password: boolean;
  closed: boolean;
  allow_list: boolean;
  /** Its players bring no ticket and pass no gateway, so it can have no password, allow list or ban. */
  unticketed?: boolean;
  always_on: boolean;
  ends_with_collection: boolean;
  ends_with_any_instance: boolean;
  /** Shown to the owner, services and admins. */
  data?: unknown;
  /** Where a game's own client connects, and wakes it, if its build is behind the gateway. */
  address?: string;
  state: "sleeping" | "starting" | "running" | "stopping" | "ended";
  players: number;
  max_players: number | null;
  /** Open to joins, and with fewer players than its cap and its areas can hold. An older manager leaves it out. */
  has_room?: boolean;
  /** Null while the proxy sleeps. */
  collection_id: string | null;
  created_at: string;
}

/** Narrows the list of proxies. */
export interface ProxyFilter {
  /** Any part of the name. */
  q?: string;
  profile?: string;
  mode?: string;
  realm?: string;
  region?: string;
  state?: Proxy["state"];
  has_password?: boolean;
  has_room?: boolean;
  mine?: boolean;
  /** Those that the caller has been in. */
  visited?: boolean;
  /** The values that public settings must have. */
  settings?: Record<string, string>;
  /** Everybody's proxies, for admins. */
  all?: boolean;
  sort?: "players" | "name" | "created";
}

/** A proxy to be created. Only services and admins may give `code`, `owner` and `always_on`. */
export interface NewProxy {
  name: string;
  profile: string;
  code?: string;
  owner?: string;
  description?: string;
  settings?: Record<string, unknown>;
  /** True if left out. */
  public?: boolean;
  password?: string;
  allow_list?: boolean;
  region?: string;
  mode?: string;
  map?: string;
  data?: unknown;
  max_players?: number;
  always_on?: boolean;
  ends_with_collection?: boolean;
  ends_with_any_instance?: boolean;
}

/** How a player wants to be seated. */
export interface Join {
  password?: string;
  /** If left out, the player resumes in their last area. */
  zone?: string;
  /** In a realm, the name of one of the player's, by default the last played. Elsewhere it keeps a save apart. */
  character?: string;
  /** Seats the caller's party together. For its leader. */
  party?: boolean;
  /** Seats these players together. For services. */
  players?: string[] | null;
  /** A player to be seated beside. */
  with?: string;
  /** Seats the caller only with this version of the build. */
  version?: string;
  /** The IP address from which the players will dial the gateway. For services. */
  address?: string;
}

/** Where a game server listens. */
export interface Connection {
  host: string;
  ports: Record<string, number>;
  url: string;
  launch_url?: string;
  client?: string;
  /** The game's own client connects here, and needs no ticket. */
  unticketed?: boolean;
}

/** The answer to a join: a held seat, or a place in the queue. */
export interface Joined {
  status: "ready" | "queued";
  ticket?: string;
  /** By player, when a service seats a group. */
  tickets?: Record<string, string>;
  /** Seconds for which the seat is held. */
  expires_in?: number;
  collection_id?: string;
  instance_id?: string;
  channel?: string;
  connection?: Connection;
  /** 1 is next. */
  position?: number;
  reason?: "starting" | "full" | "no_capacity" | "stopping" | "start_failed";
  detail?: string;
}

/** A join that has its seat. A service that seats a group gets `tickets` in place of `ticket`. */
export type Seat = Joined & { status: "ready"; connection: Connection };

/** What kind of world a quick play is to find. */
export interface QuickPlay {
  profile: string;
  mode?: string;
  /** Milliseconds by region. */
  pings?: Record<string, number>;
  character?: string;
  party?: boolean;
}

/** The answer to a quick play. */
export interface QuickPlayed extends Joined {
  proxy_id: string;
  region: string;
}

export interface Region {
  name: string;
  ping_url?: string;
}

/** Players who go places together. */
export interface Party {
  id: string;
  /** Whoever has it may join. It changes when somebody is kicked. */
  code: string;
  leader: string;
  members: string[];
  /** Of the members who have one, by id. */
  names?: Record<string, string>;
  /** The world in which the leader plays, or has just been seated. */
  proxy_id?: string;
}

export interface Me {
  player: string;
  name?: string;
  /** The token gives the name, so the player cannot choose it. */
  name_fixed?: boolean;
  role: "player" | "service" | "admin";
  expires_in: number;
}

/** A new player. The token is the only key to their saves. */
export interface Guest {
  token: string;
  player: string;
}

/** A message of /v1/events. A `queue` or a `ticket` has the fields of a join's answer. */
export interface Event extends Partial<Joined> {
  type: "hello" | "resync" | "proxy" | "unlisted" | "collection" | "queue" | "ticket" | "unqueued" | "party"
    | "watching" | "error";
  player?: string;
  role?: string;
  code?: string;
  proxy_id?: string;
  proxy?: Proxy;
  /** For admins. */
  collection?: unknown;
  /** Left out of a `party` event when the player is no longer in one. */
  party?: Party;
}

export type Scope = "world" | "zone" | "player";

/** A save. If there is none, the revision is 0 and the data null. A binary one has null data, `size` and `sha256`. */
export interface Save {
  revision: number;
  data: Json;
  size?: number;
  sha256?: string;
}

/** A save in a list. */
export interface SaveInfo {
  scope: Scope;
  key: string;
  character?: string;
  revision: number;
  size: number;
  binary: boolean;
}

/** A player's in one realm. Its save follows it to each world there. */
export interface Character {
  id: string;
  realm: string;
  /** Unique in its realm, in any letter case. A join's `character` is this. */
  name: string;
  player: string;
  /** What its game has saved for a selection screen, or null. */
  summary: unknown;
  revision: number;
  online: boolean;
  /** The world that it is in, or was in last. */
  proxy_id: string | null;
  created_at: string;
  played_at: string | null;
}

/** One version of a character's save. */
export interface CharacterVersion {
  revision: number;
  summary: unknown;
  size: number;
  saved_at: string | null;
  /** The world whose game wrote it, or else the service. */
  proxy_id: string | null;
  saved_by?: string;
}

/** Whether a topic is that of one world, or of all worlds of its realm. */
export type TopicScope = "world" | "realm";
