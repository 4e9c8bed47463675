import { useEffect, useState } from "preact/hooks";
import { client, get } from "../lib/api";
import { profileLabel } from "../lib/format";
import { useLoad } from "../lib/load";
import { Icon } from "../ui";
import { Refusal, useAction } from "./parts";
import { quickPlay } from "./join/attempt";
import { leading, party } from "./party";
import { measure, Ping, pings } from "./pings";
import { recall, remember } from "./guests";

function Regions() {
  useEffect(() => {
    void measure();
    const timer = setInterval(() => document.hidden || void measure(), 30_000);
    return () => clearInterval(timer);
  }, []);
  const nearest = [...pings.use()].sort(([, a], [, b]) => a - b);
  return (
    <ul class="regions" aria-label="Regions">
      {nearest.map(([name]) => <li key={name}>{name} <Ping region={name} /></li>)}
    </ul>
  );
}

/** playable lists the profiles that the player may create, after those of the busiest worlds that are open to all. */
async function playable(signal: AbortSignal): Promise<{ name: string; mode: string }[]> {
  const [profiles, worlds] = await Promise.all([get("/v1/profiles", {}, signal), client.proxyPage({}, { signal })]);
  const open = worlds.items.filter((w) => w.public && !w.has_password && !w.closed && !w.allow_list);
  const modes = new Map(open.map(({ profile }) => [profile, ""]));
  for (const { name, mode } of profiles.items) modes.set(name, mode);
  return [...modes].map(([name, mode]) => ({ name, mode }));
}

/** QuickPlay is the button that finds the player a world, beside their ping to each region. */
export function QuickPlay() {
  const profiles = useLoad(playable, []).data ?? [];
  const [chosen, choose] = useState(() => recall("profile"));
  const profile = profiles.find(({ name }) => name === chosen) ?? profiles[0];
  const { busy, error, run } = useAction({ party_too_large: "Your party is too large for this kind of world." });
  party.use();
  const play = (): void => {
    if (!profile) return;
    remember("profile", profile.name);
    run(() => quickPlay(profile.name));
  };
  return (
    <section class="card quick" aria-label="Quick play">
      <div class="quick-about">
        <h2>Quick play</h2>
        <p class="muted">{leading() ? "Your party gets" : "You get"} the best open world nearby.</p>
      </div>
      <Regions />
      {profiles.length > 1 && (
        <select aria-label="Kind of world" value={profile?.name} onChange={(e) => choose(e.currentTarget.value)}>
          {profiles.map((one) => <option key={one.name} value={one.name}>{profileLabel(one)}</option>)}
        </select>
      )}
      <button class="primary" disabled={!profile} aria-busy={busy} onClick={play}>
        {busy ? <span class="ui-spinner" /> : <Icon name="play" />} Play
      </button>
      <Refusal text={error} />
    </section>
  );
}
