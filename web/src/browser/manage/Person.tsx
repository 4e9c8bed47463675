import type { ComponentChildren } from "preact";
import { Name } from "../../ui";

/** Somebody is a player as a list has them. */
export interface Somebody {
  player: string;
  name?: string;
}

export const nameOf = ({ player, name }: Somebody): string => name || player;

/** Person is a row of a list of players. The end of the id tells two of one name apart. */
export function Person({ who, note, children }: { who: Somebody; note?: string; children?: ComponentChildren }) {
  return (
    <li>
      <div class="grow">
        <Name id={who.player} name={who.name} />
        <small>{[who.name && `#${who.player.slice(-4)}`, note].filter(Boolean).join(" · ")}</small>
      </div>
      {children}
    </li>
  );
}

export function Button({ verb, who, onClick }: { verb: string; who: Somebody; onClick(): void }) {
  return <button class="small" aria-label={`${verb} ${nameOf(who)}`} onClick={onClick}>{verb}</button>;
}
