// A guest's token is the only key to their worlds and saves, so nothing here ever deletes one.
import { client, codeOf } from "../lib/api";
import { storage } from "../lib/store";

export const { recall, remember } = storage("localStorage", "worldtree.player.");

let renewal: Promise<void> | undefined;

/** renewGuest renews the stored guest's token, once for each load of the page. If that fails, the old token stays. */
export function renewGuest(): Promise<void> {
  const old = recall("guest");
  if (!old) return Promise.resolve();
  return (renewal ??= client.as(old).renewGuest().then(
    ({ token }) => void (recall("guest") === old && remember("guest", token)),
    () => undefined,
  ));
}

/** earlierGuests are the tokens of guests that another has replaced, oldest first. */
export function earlierGuests(): string[] {
  return recall("earlier-guests")?.split(" ").filter(Boolean) ?? [];
}

function switchGuest(token: string): void {
  const others = [...earlierGuests(), recall("guest")].filter((other) => other && other !== token);
  if (others.length > 0) remember("earlier-guests", others.join(" "));
  remember("guest", token);
}

/** newGuest makes a guest, and keeps any present one as an earlier guest. */
export async function newGuest(): Promise<void> {
  const before = recall("guest");
  const { token } = await client.as().guest();
  // Another tab may have made one meanwhile.
  if (recall("guest") !== before) return;
  switchGuest(token);
  renewal ??= Promise.resolve();
}

/** resumeEarlierGuest switches to the first earlier guest whom the manager accepts. */
export async function resumeEarlierGuest(): Promise<void> {
  for (const token of earlierGuests()) {
    try {
      await client.as(token).me();
    } catch (error) {
      if (codeOf(error) === "unauthenticated") continue;
      throw error;
    }
    renewal = undefined;
    return switchGuest(token);
  }
  throw new Error("The server still refuses your earlier guest. Its key is kept.");
}
