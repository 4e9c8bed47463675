import { api, client, codeOf, get, isToken, ok, setToken, type Proxy } from "../lib/api";
import { store } from "../lib/store";
import { toast } from "../ui";
import { newGuest, recall, remember, renewGuest } from "./guests";

/** Who is signed in. It is null until a token has been accepted. */
export const me = store<{ player: string; role: string; guest: boolean; named: boolean } | null>(null);

/** Question is what the page must ask before it knows who plays. */
type Question =
  | { about: "token" }
  | { about: "refused-guest"; guests: boolean }
  | { about: "switch"; from: string; to: string };

/** asking is the open question, with the function that takes its outcome. */
export const asking = store<(Question & { answer(yes: boolean): void }) | null>(null);

function ask(question: Question): Promise<boolean> {
  asking.get()?.answer(false);
  return new Promise((resolve) => {
    const answer = (yes: boolean): void => {
      if (asking.get()?.answer === answer) asking.set(null);
      resolve(yes);
    };
    asking.set({ ...question, answer });
  });
}

// A guest token is the only key to its saves, so a token from elsewhere is kept beside it, never over it.
const tokenKey = (): string => (recall("token") ? "token" : "guest");

function clearIdentity(): void {
  setToken(null);
  me.set(null);
}

/** identify signs in with the stored token. If that is refused it is dropped, unless it is a guest's. */
export async function identify(): Promise<void> {
  await renewGuest();
  const key = tokenKey();
  const token = recall(key);
  if (!token) return clearIdentity();
  const holder = await client.as(token).me().catch((error: unknown) => {
    if (codeOf(error) !== "unauthenticated") throw error;
  });
  if (token !== recall(tokenKey())) return identify();
  if (holder) {
    const { player, role } = holder;
    const [was, guest] = [me.get(), key === "guest"];
    setToken(token);
    if (was?.player !== player || was.role !== role || was.guest !== guest) {
      me.set({ player, role, guest, named: Boolean(holder.name_fixed) });
    }
    keptName = holder.name;
    if (holder.name) displayName.set(holder.name);
    else await rename("").catch(() => undefined); // the next join tries again
  } else if (key === "guest") {
    clearIdentity();
  } else {
    remember(key, null);
    toast("Your sign-in has expired.");
    await identify();
  }
}

async function check(text: string): Promise<{ token: string; player: string }> {
  const token = text.trim().replace(/^Bearer\s+/i, "");
  if (!isToken(token)) throw new Error("That is not a token. Copy the whole of it.");
  return { token, player: (await client.as(token).me()).player };
}

/** signIn takes a token that the player was given. A bad one changes nothing. */
export async function signIn(text: string): Promise<void> {
  remember("token", (await check(text)).token);
  await identify();
}

/** signInByLink is signIn for a link, which anybody may have sent. It asks before it replaces another player. */
export async function signInByLink(text: string, beforeSwitch: () => void): Promise<void> {
  const [{ token, player }] = await Promise.all([check(text), identify()]);
  const from = me.get()?.player;
  if (from && from !== player) {
    if (!(await ask({ about: "switch", from, to: player }))) return;
    beforeSwitch();
  }
  await signIn(token);
}

/** signOut forgets a given token, which leaves the guest, if there was one. */
export async function signOut(): Promise<void> {
  remember("token", null);
  await identify();
}

let pending: Promise<boolean> | null = null;

/** signedIn makes a guest if need be, or else asks the player what to do. It is false if they decline. */
export function signedIn(): Promise<boolean> {
  if (me.get()) return Promise.resolve(true);
  return (pending ??= findOrMakePlayer().finally(() => (pending = null)));
}

async function findOrMakePlayer(): Promise<boolean> {
  await identify();
  if (me.get()) return true;
  const refused = recall("guest") !== null;
  const { guests } = await get("/v1/site", {});
  if (refused) return ask({ about: "refused-guest", guests });
  if (!guests) return ask({ about: "token" });
  if (!recall("guest")) await newGuest();
  await identify();
  return me.get() !== null;
}

const pick = (words: string[]) => words[Math.floor(Math.random() * words.length)];
const adjectives = "Amber Brisk Calm Dusky Eager Fleet Gentle Hardy Keen Merry".split(" ");
const animals = "Badger Crane Finch Fox Hare Heron Lynx Marten Otter Wren".split(" ");

/** displayName is what others see. A player who has chosen none keeps the one that was made up for them. */
export const displayName = store(recall("name") ?? `${pick(adjectives)} ${pick(animals)}`);
remember("name", displayName.get());

/** keptName is the name that the manager has for the player. */
let keptName: string | undefined;

/** rename sets the display name and tells the manager. A blank one keeps the name as it is. */
export async function rename(name: string): Promise<void> {
  const who = me.get();
  if (who?.named) return;
  const chosen = name.trim() || displayName.get();
  displayName.set(chosen);
  remember("name", chosen);
  if (who && chosen !== keptName) keptName = (await ok(api.PATCH("/v1/me", { body: { name: chosen } }))).name;
}

/** owns says whether the player is a world's owner or one of its co-owners. */
export function owns(world: Proxy, player = me.get()?.player): boolean {
  return player !== undefined && (world.owner === player || (world.co_owners?.includes(player) ?? false));
}
