import type { Proxy } from "../../lib/api";
import { Icon, State } from "../../ui";
import { Emblem } from "../Emblem";
import { join } from "../join/attempt";
import { Ping } from "../pings";
import { Address } from "./Address";
import { hasRoom } from "./filters";

function settingText(key: string, value: unknown): string {
  const name = key.replaceAll("_", " ");
  return typeof value === "boolean" ? (value ? name : "") : `${name} ${String(value)}`;
}

/** facts is a world's mode, map, region and settings on one line. */
export function facts(world: Proxy): string {
  const settings = Object.entries(world.settings ?? {}).map(([key, value]) => settingText(key, value));
  return [world.mode, world.map, world.region, ...settings].filter(Boolean).join(" · ");
}

function obstacle(world: Proxy, known: boolean): string | null {
  if (world.state === "ended") return "Ended";
  if (!world.public && !known) return "Private";
  return world.closed ? "Closed" : null;
}

export function WorldRow(props: { world: Proxy; mine: boolean; visited: boolean; onManage(): void }) {
  const { world, mine, visited, onManage } = props;
  const shut = obstacle(world, mine || visited);
  const verb = shut ?? (hasRoom(world) ? "Join" : "Queue");
  const label = `${verb} ${world.name}`;
  return (
    <div class={shut ? "world shut" : "world"} data-testid="world">
      <Emblem seed={world.id} />
      <div class="world-title">
        <h2 title={world.name}>
          <bdi>{world.name}</bdi>
        </h2>
        {world.has_password && (
          <span class="world-lock" role="img" aria-label="Needs a password" title="Needs a password">
            <Icon name="lock" />
          </span>
        )}
        {!world.public && <span class="badge">private</span>}
      </div>
      <div class="world-about" title={world.description}>
        <span>{facts(world)}</span>
        <Ping region={world.region} />
        <Address world={world} />
        {world.description && <bdi class="world-description">{world.description}</bdi>}
      </div>
      <div class="world-now">
        <State value={world.maintenance ? "maintenance" : world.state} />
        <span class={world.players ? "world-count lively" : "world-count"}>
          <Icon name="users" />
          <span data-testid="count">{world.players.toLocaleString()}</span>
          {world.max_players ? <span class="muted">/ {world.max_players.toLocaleString()}</span> : null}
          <span class="sr-only">playing</span>
        </span>
      </div>
      <div class="world-actions">
        {mine && world.state !== "ended" && (
          <button class="quiet" aria-label={`Manage ${world.name}`} title="Manage" onClick={onManage}>
            <Icon name="settings" />
          </button>
        )}
        <button class="world-join" disabled={shut !== null} aria-label={label} onClick={() => join(world)}>
          {verb}
        </button>
      </div>
    </div>
  );
}
