import { api, get, ok, type Schemas } from "../lib/api";
import { count } from "../lib/format";
import { link } from "./location";
import { finished, type Operation } from "./operations";

export type Host = Schemas["Host"];

export const readHost = (name: string, signal: AbortSignal) => get("/v1/hosts/{name}", { path: { name } }, signal);

const post = (name: string, verb: "cordon" | "drain" | "activate" | "revoke") =>
  ok(api.POST(`/v1/hosts/{name}/${verb}`, { params: { path: { name } } }));

function operation(name: string, verb: string, text: string, start: Operation["start"]): Operation {
  const assess: Operation["assess"] = async (signal) => ({ players: (await readHost(name, signal)).players, text });
  return { title: `${verb} ${name}?`, verb, assess, start };
}

export function cordon(name: string): Operation {
  const text = "No new game will start on it. Those that run go on, and nobody is disconnected.";
  const start = () => post(name, "cordon").then(() => finished(`${name} takes no new games.`));
  return operation(name, "Cordon", text, start);
}

export function drain(name: string): Operation {
  const text = "Its games will move to other hosts, and each stops once it is empty. Nobody is disconnected.";
  return operation(name, "Drain", text, async () => {
    await post(name, "drain");
    return async (signal) => {
      const { state, players, containers } = await readHost(name, signal);
      if (state !== "draining") return { done: true, text: `${name} is ${state} now.` };
      if (containers === 0) return { done: true, text: `${name} is empty.` };
      const why = players ? "A game stays until its players have left." : "They stay until they are replaced, or idle.";
      return { done: false, text: `${count(players, "player")} left, in ${count(containers, "container")}. ${why}` };
    };
  });
}

export function activate(name: string): Operation {
  const start = () => post(name, "activate").then(() => finished(`${name} may take games again.`));
  return operation(name, "Activate", "It will take new games and players again. Nobody is disconnected.", start);
}

export function revoke(name: string): Operation {
  const text = "The manager will refuse this host, and its instances fail, which disconnects whoever is playing. " +
    "To spare them, drain it first.";
  const start = () => post(name, "revoke").then(() => finished(`${name} is shut out.`));
  return { ...operation(name, "Revoke", text, start), danger: true };
}

export function forget(name: string): Operation {
  const text = "It will leave the list, and a cordon or drain goes with it. " +
    "If it dials again with a good token, it is a new host.";
  const start = async () => {
    await ok(api.DELETE("/v1/hosts/{name}", { params: { path: { name } } }));
    location.hash = link(["hosts"]);
    return finished(`${name} is forgotten.`);
  };
  return { ...operation(name, "Forget", text, start), danger: true };
}
