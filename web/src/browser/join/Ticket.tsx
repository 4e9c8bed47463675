import type { Joined, Proxy } from "../../lib/api";
import { useTick } from "../../lib/hooks";
import { Refusal, Share } from "../parts";
import { launchable } from "../links";
import { enter, leave } from "./attempt";

/** Ticket hands a seat over to a game that runs outside the page. One that takes no ticket needs only the address. */
export function Ticket({ world, joined, at }: { world: Proxy; joined: Joined; at: number }) {
  useTick(1000);
  const left = Math.max(0, Math.round((at - Date.now()) / 1000 + (joined.expires_in ?? 0)));
  const { host, ports, url, launch_url, unticketed } = joined.connection ?? {};
  const launch = launchable(launch_url);
  const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  const advice = unticketed
    ? "Connect to this address from the game's own client. It needs no ticket."
    : "Give the game this address and ticket.";
  if (left === 0) {
    const changes = world.address ? "" : ": the address may have changed";
    const lapsed = unticketed
      ? `Your seat is no longer held. If you are not in the game yet, join again${changes}.`
      : "This ticket has expired. If you are not in the game yet, get a new one.";
    return (
      <>
        <Refusal text={lapsed} />
        <button class="primary" onClick={() => void enter(world)}>
          {unticketed ? "Join again" : "Get a new ticket"}
        </button>
      </>
    );
  }
  return (
    <>
      <p>
        Your seat is held for <strong role="timer" class="mono">{clock}</strong>.{" "}
        {launch ? "Launch the game to take it." : advice}
      </p>
      {url ? (
        <Share label="Address" text={url} />
      ) : (
        Object.entries(ports ?? {}).map(([name, port]) => (
          <Share key={name} label={`Address (${name})`} text={`${host?.includes(":") ? `[${host}]` : host}:${port}`} />
        ))
      )}
      {!unticketed && <Share label="Ticket" text={joined.ticket ?? ""} />}
      <div class="buttons">
        <button onClick={() => leave()}>Give up the seat</button>
        {launch && (
          <button class="primary" onClick={() => open(launch, "_blank", "noopener,noreferrer")}>Launch the game</button>
        )}
      </div>
    </>
  );
}
