import { client, type Party } from "../lib/api";
import { store } from "../lib/store";
import { me } from "./session";

export const party = store<Party | null>(null);

/** leading says whether the player's joins are for others too. */
export function leading(): boolean {
  const now = party.get();
  return now !== null && now.leader === me.get()?.player && now.members.length > 1;
}

/** following says whether somebody else leads the player. */
export function following(): boolean {
  const now = party.get();
  return now !== null && now.leader !== me.get()?.player;
}

/** readParty catches up with the manager, unless something newer arrives meanwhile. */
export async function readParty(): Promise<void> {
  const known = party.get();
  const read = me.get() ? await client.party.get().catch(() => known) : null;
  if (party.get() === known) party.set(read);
}
