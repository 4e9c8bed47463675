import { useState } from "preact/hooks";
import type { Proxy } from "../../lib/api";
import { Dialog, Icon } from "../../ui";
import { Share } from "../parts";

/** Address shows where a game's own client dials a world. A WebSocket's is for pages, so it is left out. */
export function Address({ world }: { world: Proxy }) {
  const [open, setOpen] = useState(false);
  const { address, name } = world;
  if (!address || address.includes("://")) return null;
  const restricted = !world.public || world.has_password || world.allow_list;
  return (
    <>
      <button class="world-address mono" aria-label={`Address of ${name}`} onClick={() => setOpen(true)}>
        <Icon name="link" />
        <span>{address}</span>
      </button>
      {open && (
        <Dialog title={name} onClose={() => setOpen(false)}>
          <p>
            {restricted
              ? "Join it here first, and then connect the game's own client to this address, from the same network."
              : "Connect the game's own client to this address, which wakes the world."}{" "}
            You can save the address: it stays the same.
          </p>
          <Share label="Address" text={address} />
        </Dialog>
      )}
    </>
  );
}
