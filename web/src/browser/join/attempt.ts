import {
  client, codeOf, Problem, type Event, type Join, type Joined, type Progress, type Proxy,
} from "../../lib/api";
import { sentence } from "../../lib/format";
import { store } from "../../lib/store";
import { toast } from "../../ui";
import { following, leading } from "../party";
import { knownPings } from "../pings";
import { me, owns, rename, signedIn } from "../session";
import { explain } from "../words";

/** Step is how far a join has come. */
export type Step =
  | { step: "character" }
  | { step: "form"; locked: boolean; busy?: boolean; error?: string }
  | { step: "waiting"; place?: Partial<Progress>; offline?: boolean }
  | { step: "seated"; joined: Joined; at: number }
  | { step: "refused"; why: string; final: boolean };

/** attempt is the join that is under way, up to the end of play. */
export const attempt = store<(Step & { world: Proxy }) | null>(null);

/** exitNotice says why the player is back in the list, if it was not their own choice. */
export const exitNotice = store("");

let calls = new AbortController();
let password: string | undefined;
let character: string | undefined;
/** rejoining counts the calls of rejoin that are under way, and rejoined is the last one's seat. */
let rejoining = 0;
let rejoined: Joined | undefined;
let leaving: Promise<unknown> = Promise.resolve();

function abortCalls(): AbortSignal {
  calls.abort();
  calls = new AbortController();
  rejoined = undefined;
  exitNotice.set("");
  return calls.signal;
}

function needsPassword(world: Proxy): boolean {
  const who = me.get();
  return world.has_password && (!who || (who.role === "player" && !owns(world)));
}

/** showForm shows the form for a name and a password. An invite link stops here, so that opening one wakes nothing. */
export function showForm(world: Proxy): void {
  leave();
  if (world.state === "ended") attempt.set({ world, ...refusal(new Problem("proxy_ended", ""), world) });
  else if (world.realm) attempt.set({ world, step: "character" });
  else attempt.set({ world, step: "form", locked: needsPassword(world) });
}

/** join joins a world, by way of the form if it needs a password or a character. */
export function join(world: Proxy): void {
  if (needsPassword(world) || world.realm || world.state === "ended") return showForm(world);
  leave(); // Manage also offers a join during a game
  void enter(world);
}

/** playAs goes on from the choice of a character. */
export function playAs(world: Proxy, name: string): void {
  character = name;
  if (needsPassword(world)) attempt.set({ world, step: "form", locked: true });
  else void enter(world);
}

/** moveTo notes that the game has taken the player to another world, to which a rejoin then goes. */
export function moveTo(world: Proxy, typed: string | undefined): void {
  const now = attempt.get();
  password = typed;
  if (now?.step === "seated") attempt.set({ ...now, world });
}

/**
 * seat repeats a join until it has a seat, is refused or is aborted, which leaves the place for `leave` to give up.
 * `onWait` gets each place in the queue, and null while the manager does not answer.
 */
function seat(proxy: string, body: Join, signal: AbortSignal, onWait?: (place: Progress | null) => void) {
  let queued = false;
  const onProgress = (progress: Progress): void => {
    const { problem } = progress;
    // A limit on password guesses is shown, and not waited out.
    if (problem?.code === "rate_limited" && body.password && !queued) throw problem;
    queued ||= !problem;
    onWait?.(problem ? null : progress);
  };
  // Events update the place on the page, so each call may wait long.
  return client.seat(proxy, body, { signal, wait: 8, keepPlace: true, onProgress });
}

/** enter asks for a seat, for the whole party if the player leads one. */
export async function enter(world: Proxy, typed = password, beside?: string): Promise<void> {
  const signal = abortCalls();
  const show = (step: Step): void => {
    if (!signal.aborted) attempt.set({ world, ...step });
  };
  const now = attempt.get();
  password = typed;
  show(now?.step === "form" ? { step: "form", locked: now.locked, busy: true } : { step: "waiting" });
  try {
    if (!(await signedIn())) return leave();
    void rename("").catch(() => undefined); // a join needs no name
    // A cancellation that arrived late would take the new place away.
    await leaving;
    const body = { password, character, party: leading() || undefined, with: beside };
    const joined = await seat(world.id, body, signal, (place) =>
      show({ step: "waiting", place: place ?? undefined, offline: !place }),
    );
    show({ step: "seated", joined, at: Date.now() });
  } catch (error) {
    show(refusal(error, world));
  }
}

/** quickPlay has the manager choose a world, and goes on as a join to it. It throws if none is chosen. */
export async function quickPlay(profile: string): Promise<void> {
  leave();
  const { signal } = calls;
  try {
    if (!(await signedIn())) return;
    void rename("").catch(() => undefined); // a join needs no name
    const [pings] = await Promise.all([knownPings(), leaving]);
    const body = { profile, pings, party: leading() || undefined };
    const joined = await client.quickPlay(body, { signal });
    const at = Date.now();
    const world = await client.proxy(joined.proxy_id);
    signal.throwIfAborted();
    if (joined.status === "ready") attempt.set({ world, step: "seated", joined, at });
    else void enter(world);
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

function refusal(error: unknown, world: Proxy): Step {
  const code = codeOf(error);
  const who = leading() ? "You or somebody in your party" : "You";
  if (code === "no_character" && !(character && leading())) return { step: "character" };
  const why = explain(error, {
    no_character: "Somebody in your party has no character in this realm yet.",
    banned: leading() ? "Somebody in your party is banned from this world." : "You are banned from this world.",
    party_too_large: "Your party is too large for this world.",
    not_found: "This world is no longer there.",
    conflict: "Your place in the queue was given up.",
    ...(world.allow_list && { forbidden: `${who} must be on this world's guest list. Ask its owner.` }),
  });
  if (["password_required", "wrong_password", "rate_limited"].includes(code)) {
    return { step: "form", locked: true, error: why };
  }
  return { step: "refused", why, final: ["banned", "proxy_ended", "not_found"].includes(code) };
}

/** runIsOver says whether the run in which the player was seated has stopped. */
async function runIsOver(world: Proxy): Promise<boolean> {
  const now = attempt.get();
  const last = rejoined ?? (now?.step === "seated" ? now.joined : undefined);
  const { state, collection_id } = await client.proxy(world.id);
  return state !== "running" || collection_id !== last?.collection_id;
}

/** rejoin gets a game that lost its connection a new seat. A leader takes their party along only to a new run. */
export async function rejoin(world: Proxy): Promise<Joined> {
  const { signal } = calls;
  rejoining++;
  try {
    const party = leading() && (await runIsOver(world).catch(() => false));
    const joined = await seat(world.id, { password, character, party: party || undefined }, signal);
    rejoined = joined;
    return joined;
  } catch (error) {
    if (!(error instanceof Problem) || signal.aborted) throw error;
    if (["password_required", "wrong_password"].includes(error.code)) {
      const changed = password === undefined ? "This world needs a password." : "This world's password has changed.";
      attempt.set({ world, step: "form", locked: true, error: changed });
    }
    throw new Problem(error.code, explain(error), error);
  } finally {
    rejoining--;
  }
}

/** dismiss ends the attempt on this page, and leaves a held seat for the game to use. */
export function dismiss(): void {
  abortCalls();
  password = character = undefined;
  attempt.set(null);
}

/** leave ends the attempt, and gives up its place or seat. */
export function leave(why = ""): void {
  const now = attempt.get();
  dismiss();
  exitNotice.set(sentence(why));
  if (!now || !me.get() || now.step === "refused" || now.step === "character") return;
  if (now.step === "form" && !now.busy) return;
  // If this fails, the place lapses by itself.
  leaving = client.giveUp(now.world.id, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
}

/** onJoinEvent moves the player's place in the queue, and takes a party's member along with its leader. */
export function onJoinEvent(event: Event): void {
  const now = attempt.get();
  const same = now !== null && now.world.id === event.proxy_id;
  if (event.type === "queue" && same && now.step === "waiting") {
    attempt.set({ world: now.world, step: "waiting", place: event });
  }
  if (event.type === "ticket" && event.proxy_id && following() && !(same && hasOwnTicket(now, event))) {
    void follow(event.proxy_id, event as Joined);
  }
}

/** hasOwnTicket says whether the player's own join gets or has a seat in the run that an event is about. */
function hasOwnTicket(now: Step, { collection_id }: Event): boolean {
  if (now.step !== "seated") return now.step === "form" ? Boolean(now.busy) : now.step === "waiting";
  return rejoining > 0 || [now.joined, rejoined].some((joined) => joined?.collection_id === collection_id);
}

/** catchUp takes a member to the world in which their party already is, beside its leader. */
export async function catchUp(proxy: string, leader: string): Promise<void> {
  const world = await client.proxy(proxy);
  await enter(world, undefined, leader);
}

async function follow(proxy: string, joined: Joined): Promise<void> {
  const at = Date.now();
  try {
    const world = await client.proxy(proxy);
    if (attempt.get()?.world.id === proxy) dismiss();
    else leave();
    attempt.set({ world, step: "seated", joined, at });
    toast(`Your party is going to ${world.name}.`);
  } catch (error) {
    toast(`Your party went ahead. ${explain(error)}`);
  }
}
