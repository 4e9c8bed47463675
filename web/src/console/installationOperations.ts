import { api, get, ok, type Proxy } from "../lib/api";
import { count } from "../lib/format";
import { link } from "./location";
import { finished, type Operation } from "./operations";

/** Scope is what a maintenance covers. With neither, it is all worlds. */
interface Scope {
  proxy?: string;
  profile?: string;
}

const says = (text: string): Operation["assess"] => () => Promise.resolve({ players: 0, text });

export function beginMaintenance(query: Scope, of: string): Operation {
  return {
    title: `Begin maintenance of ${of}?`,
    verb: "Begin",
    takesMessage: true,
    assess: says("Players' joins are refused with your message. Those who are playing stay, and staff can still join."),
    async start(message = "") {
      await ok(api.PUT("/v1/maintenance", { params: { query }, body: { message } }));
      return finished("Maintenance has begun. End it on the Maintenance page.");
    },
  };
}

export function endMaintenance(query: Scope): Operation {
  return {
    title: "End this maintenance?",
    verb: "End",
    assess: says("Players can join again, unless another maintenance covers their world."),
    start: () => ok(api.DELETE("/v1/maintenance", { params: { query } })).then(() => finished("It has ended.")),
  };
}

export function announce(profile: string | undefined, of: string): Operation {
  return {
    title: `Announce to ${of}?`,
    verb: "Announce",
    takesMessage: true,
    async assess(signal) {
      const { players } = (await get("/v1/overview", {}, signal)).now;
      return { players, text: profile ? "Only those in this profile's worlds are shown it." : "They are shown it." };
    },
    async start(message = "") {
      const { worlds } = await ok(api.POST("/v1/announce", { params: { query: { profile } }, body: { message } }));
      return finished(`It went to ${count(worlds, "world")}.`);
    },
  };
}

export function erase({ id, name }: Proxy): Operation {
  return {
    title: `Erase ${name}?`,
    verb: "Erase",
    danger: true,
    assess: says("Its saves, folders and history are deleted, and only a backup brings them back."),
    async start() {
      await ok(api.DELETE("/v1/proxies/{proxy}/data", { params: { path: { proxy: id } } }));
      location.hash = link(["worlds"]);
      return finished(`${name} is erased.`);
    },
  };
}

export function erasePlayer(player: string): Operation {
  return {
    title: `Erase ${player}?`,
    verb: "Erase",
    danger: true,
    assess: says("Their name, visits and saves are deleted from every world and its history. Their bans stay."),
    async start() {
      await ok(api.DELETE("/v1/players/{player}", { params: { path: { player } } }));
      return finished("The player is erased.");
    },
  };
}
