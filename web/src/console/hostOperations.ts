import { api, ok, type Schemas } from "../lib/api";
import { count } from "../lib/format";
import { link } from "./location";
import type { Follow, Operation } from "./operations";

export type Host = Schemas["Host"];

const at = (name: string) => ({ params: { path: { name } } });

/** readHost reads a host by its name. */
export const readHost = (name: string, signal?: AbortSignal): Promise<Host> => ok(api.GET("/v1/hosts/{name}", { ...at(name), signal }));

function operation(name: string, verb: string, text: string, start: Operation["start"]): Operation {
  const assess: Operation["assess"] = async (signal) => ({ players: (await readHost(name, signal)).players, text });
  return { title: `${verb} ${name}?`, verb, assess, start };
}

function done(text: string): Follow {
  return () => Promise.resolve({ done: true, text });
}

/** cordon keeps new games off a host. */
export function cordon(name: string): Operation {
  return operation(name, "Cordon", "No new game will start on it. Those that run go on, and nobody is disconnected.", async () => {
    await ok(api.POST("/v1/hosts/{name}/cordon", at(name)));
    return done(`${name} takes no new games.`);
  });
}

/** drain empties a host, and follows it until it is empty. */
export function drain(name: string): Operation {
  return operation(name, "Drain", "Its games will move to other hosts, and each stops once it is empty. Nobody is disconnected.", async () => {
    await ok(api.POST("/v1/hosts/{name}/drain", at(name)));
    return async (signal) => {
      const { state, players, containers } = await readHost(name, signal);
      if (state !== "draining") return { done: true, text: `${name} is ${state} now.` };
      if (containers === 0) return { done: true, text: `${name} is empty.` };
      return { done: false, text: `${count(players, "player")} left, in ${count(containers, "container")}.` };
    };
  });
}

/** activate undoes a cordon, a drain or a revocation. */
export function activate(name: string): Operation {
  return operation(name, "Activate", "It will take new games and players again. Nobody is disconnected.", async () => {
    await ok(api.POST("/v1/hosts/{name}/activate", at(name)));
    return done(`${name} may take games again.`);
  });
}

/** revoke shuts a host out. */
export function revoke(name: string): Operation {
  const text = "The manager will refuse this host, and its instances fail, which disconnects whoever is playing. To spare them, drain it first.";
  const start = async () => {
    await ok(api.POST("/v1/hosts/{name}/revoke", at(name)));
    return done(`${name} is shut out.`);
  };
  return { ...operation(name, "Revoke", text, start), danger: true };
}

/** forget takes a host off the list. */
export function forget(name: string): Operation {
  const text = "It will leave the list, and a cordon or drain goes with it. If it dials again with a good token, it is a new host.";
  const start = async () => {
    await ok(api.DELETE("/v1/hosts/{name}", at(name)));
    location.hash = link(["hosts"]);
    return done(`${name} is forgotten.`);
  };
  return { ...operation(name, "Forget", text, start), danger: true };
}
