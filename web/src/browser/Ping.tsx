import type { JSX } from "preact";
import { pings } from "./pings";

/** Ping shows the round trip to a region, or nothing if it is not known. */
export function Ping({ region }: { region: string }): JSX.Element | null {
  const ms = pings.use().get(region);
  if (ms === undefined) return null;
  return (
    <span class={`ping ${ms < 80 ? "good" : ms < 160 ? "warn" : "bad"}`} title={`Your ping to ${region}`}>
      {ms} ms
    </span>
  );
}
