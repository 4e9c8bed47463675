import { useState } from "preact/hooks";
import type { Collection, Instance, Proxy, Schemas } from "../lib/api";
import { count, endingText, reasonText } from "../lib/format";
import { useGet } from "../lib/load";
import { Empty, Fill, State } from "../ui";
import { Act } from "./Actions";
import { Ended, LogButton } from "./Instances";
import { isLive, useCollection } from "./live";
import { link } from "./location";
import { archive, drain } from "./operations";
import { Capped, Loaded, Search, shortID, When } from "./parts";

const byName = new Intl.Collator(undefined, { numeric: true }).compare;
// What is not simply ready comes first, so that a long zone does not hide it.
const shardOrder = (a: Instance, b: Instance) =>
  Number(a.state === "ready") - Number(b.state === "ready") || byName(a.channel, b.channel);

/** Tree shows what runs of a world now: its collection, zones, shards and containers. */
export function Tree({ proxy }: { proxy: Proxy }) {
  return (
    <>
      {proxy.state !== "ended" && <Queues id={proxy.id} />}
      {proxy.collection_id ? (
        <Running key={proxy.collection_id} proxy={proxy} id={proxy.collection_id} />
      ) : (
        <Empty title={proxy.state === "ended" ? "This world has ended" : "This world is asleep"}>
          Nothing runs. Its <a href={link(["worlds", proxy.id], { tab: "history" })}>history</a> says why.
        </Empty>
      )}
    </>
  );
}

function Queues({ id }: { id: string }) {
  const queues = useGet("/v1/proxies/{proxy}/queues", { path: { proxy: id } }, { every: 2000 });
  if (!queues.data && !queues.error) return null;
  return (
    <Loaded from={queues}>
      {({ items }) =>
        items.length > 0 && (
          <ul class="queues" aria-label="Queues">{items.map((queue) => <Queue key={queue.zone} queue={queue} />)}</ul>
        )
      }
    </Loaded>
  );
}

function Queue({ queue: { players, zone, reason, detail } }: { queue: Schemas["Queue"] }) {
  return (
    <li>
      <strong>
        {count(players, "player")} waiting for {zone || "room in the world"}.
      </strong>{" "}
      {reasonText(reason)}
      {detail ? `: ${detail}` : "."}
    </li>
  );
}

function Running({ proxy, id }: { proxy: Proxy; id: string }) {
  return (
    <Loaded from={useCollection(id)}>
      {(collection) => (
        <>
          {!collection.saved && <p class="card bad">Not saved: {collection.unsaved_reason}</p>}
          <Failures instances={collection.instances ?? []} />
          <Branches proxy={proxy} collection={collection} />
        </>
      )}
    </Loaded>
  );
}

function Failures({ instances }: { instances: Instance[] }) {
  const endOf = (i: Instance) => Date.parse(i.ended_at ?? "");
  const failed = instances.filter((i) => i.state === "failed").sort((a, b) => endOf(b) - endOf(a));
  if (failed.length === 0) return null;
  return (
    <section class="card" aria-label="Failures">
      <h3>{count(failed.length, "failure")} in this collection</h3>
      <Ended instances={failed} first={3} />
    </section>
  );
}

function Branches({ proxy, collection }: { proxy: Proxy; collection: Collection }) {
  const [search, setSearch] = useState("");
  const live = (collection.instances ?? []).filter(isLive);
  const textOf = (i: Instance) => [i.channel, i.state, i.id, i.container_id, i.provider_id].join(" ").toLowerCase();
  const matching = live.filter((i) => textOf(i).includes(search.toLowerCase()));
  const zones = new Map<string, Instance[]>();
  for (const shard of matching.sort(shardOrder)) {
    const shards = zones.get(shard.zone) ?? [];
    shards.push(shard);
    zones.set(shard.zone, shards);
  }
  return (
    <section class="card tree" aria-label="Live tree">
      <div class="line">
        <span class="level">Proxy</span>
        <strong class="mono">{proxy.code}</strong>
        <span class="muted">
          {count(collection.players, "player")}
          {proxy.max_players !== null && ` of ${proxy.max_players.toLocaleString()}`}
        </span>
        {(live.length > 20 || search) && (
          <div class="buttons">
            <Search label="Find a shard" value={search} onSearch={setSearch} />
          </div>
        )}
      </div>
      <ul>
        <li>
          <div class="line">
            <span class="level">Collection</span>
            <strong class="mono" title={collection.id}>{shortID(collection.id)}</strong>
            <State value={collection.state} />
            <span class="muted">
              started <When time={collection.started_at} /> · {count(live.length, "instance")} ·
              peak of {collection.peak_players.toLocaleString()}
              {collection.reason && ` · ${endingText(collection)}`}
            </span>
            <div class="buttons">
              <Act class="small danger" operation={archive(proxy, collection.id)}>Archive</Act>
            </div>
          </div>
          <ul>
            {[...zones].sort(([a], [b]) => byName(a, b)).map(([name, shards]) => (
              <Zone key={name} name={name} shards={shards} />
            ))}
            {zones.size === 0 && <li class="line muted">{search ? "No shard matches." : "No instance is live."}</li>}
          </ul>
        </li>
      </ul>
    </section>
  );
}

function Zone({ name, shards }: { name: string; shards: Instance[] }) {
  const dungeon = shards[0]?.kind === "dungeon";
  return (
    <li class="zone">
      <div class="zone-name">
        <strong>{name}</strong>
        <small class="muted">
          {count(shards.reduce((total, shard) => total + shard.players, 0), "player")}
          {(shards.length > 1 || dungeon) && ` in ${count(shards.length, dungeon ? "dungeon" : "shard")}`}
        </small>
      </div>
      <ul aria-label={`Shards of ${name}`}>
        <Capped items={shards} first={8}>{(shard) => <Shard key={shard.id} shard={shard} />}</Capped>
      </ul>
    </li>
  );
}

function Shard({ shard }: { shard: Instance }) {
  const { container, channel, players, max_players, state } = shard;
  const note = shard.reason || container?.reason;
  return (
    <li class="shard">
      <span class="mono name" title={channel}>{channel.slice(shard.zone.length + 1)}</span>
      <span>
        <State value={state === "ready" && shard.retiring ? "retiring" : state} />
      </span>
      <Fill value={players} max={max_players} label={`Players in ${channel}`} />
      <span class="seats">
        {players}
        <span class="muted"> / {max_players}</span>
      </span>
      <span class="container muted" title={container && `Container ${container.id}, ${container.provider_id}`}>
        {container && (
          <>
            <span class="mono">{shortID(container.id)}</span> {container.state}
            {container.provider && ` on ${container.host ?? container.provider}`} · {container.build}{" "}
            r{container.build_revision}
          </>
        )}
      </span>
      <span class="buttons">
        <LogButton instance={shard} />
        <LogButton instance={shard} live />
        <Act class="quiet small" label={`Drain ${channel}`} operation={drain(shard)}>Drain</Act>
      </span>
      {note && <small class="note warn">{note}</small>}
    </li>
  );
}
