import { client, codeOf, type Event, type Join, type Joined, type Progress, type Proxy } from "../../lib/api";
import { sentence } from "../../lib/format";
import { store } from "../../lib/store";
import { toast } from "../../ui";
import { following, leading } from "../party";
import { knownPings } from "../pings";
import { me, rename, signedIn } from "../session";
import { explain } from "../words";

/** Step is how far a join has come. */
export type Step =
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
let leaving: Promise<unknown> = Promise.resolve();

function abortCalls(): AbortSignal {
  calls.abort();
  calls = new AbortController();
  exitNotice.set("");
  return calls.signal;
}

function needsPassword(world: Proxy): boolean {
  const who = me.get();
  return world.has_password && (!who || (who.role === "player" && who.player !== world.owner));
}

/** showForm shows the form for a name and a password. An invite link stops here, so that opening one wakes nothing. */
export function showForm(world: Proxy): void {
  leave();
  attempt.set({ world, step: "form", locked: needsPassword(world) });
}

/** join joins a world, by way of the form if it needs a password. */
export function join(world: Proxy): void {
  if (needsPassword(world)) showForm(world);
  else void enter(world);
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
export async function enter(world: Proxy, typed = password): Promise<void> {
  const signal = abortCalls();
  const show = (step: Step): void => {
    if (!signal.aborted) attempt.set({ world, ...step });
  };
  const now = attempt.get();
  password = typed;
  show(now?.step === "form" ? { step: "form", locked: now.locked, busy: true } : { step: "waiting" });
  try {
    if (!(await signedIn())) return leave();
    rename("");
    // A cancellation that arrived late would take the new place away.
    await leaving;
    const joined = await seat(world.id, { password, party: leading() || undefined }, signal, (place) =>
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
    rename("");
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
  const why = explain(error, {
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

/** rejoin gets a game that lost its connection a new seat, for this player alone. */
export function rejoin(world: Proxy): Promise<Joined> {
  return seat(world.id, { password }, calls.signal);
}

/** dismiss ends the attempt on this page, and leaves a held seat for the game to use. */
export function dismiss(): void {
  abortCalls();
  password = undefined;
  attempt.set(null);
}

/** leave ends the attempt, and gives up its place or seat. */
export function leave(why = ""): void {
  const now = attempt.get();
  dismiss();
  exitNotice.set(sentence(why));
  if (!now || !me.get() || now.step === "refused" || (now.step === "form" && !now.busy)) return;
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
  // The player's own join gets its ticket as an answer.
  const own = same && (now.step === "form" ? now.busy : now.step !== "refused");
  if (event.type === "ticket" && event.proxy_id && following() && !own) void follow(event.proxy_id, event as Joined);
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
