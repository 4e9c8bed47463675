import { useState } from "preact/hooks";
import { client, type Proxy } from "../lib/api";
import { useEvents } from "../lib/events";
import { useGet, usePages } from "../lib/load";
import { Empty, State } from "../ui";
import { link, refine } from "./location";
import { Heading, Paged, PlayerLink, Search, Table, When, type ViewProps } from "./parts";
import { readProxy } from "./live";

const states = ["running", "starting", "stopping", "sleeping", "ended"] as const;
const sorts = ["players", "name", "created"] as const;
const sortLabels = { players: "Most players", name: "By name", created: "Newest" };

/** Worlds lists all proxies, private and ended ones too. */
export function Worlds({ query }: ViewProps) {
  const text = (key: string) => query.get(key) || undefined;
  const filter = {
    q: text("q"),
    profile: text("profile"),
    region: text("region"),
    state: states.find((s) => s === text("state")),
    sort: sorts.find((s) => s === text("sort")),
  };
  const profiles = useGet("/v1/profiles", {});
  const [pushed, setPushed] = useState<Record<string, Proxy>>({});
  const worlds = usePages(async (cursor, signal) => {
    if (!cursor) setPushed({});
    const page = await client.proxyPage({ ...filter, all: true }, { cursor, signal });
    // `q` matches names only, and an operator often has a code or an id.
    const named = filter.q ? await readProxy(filter.q, signal).catch(() => undefined) : undefined;
    const keys = ["profile", "region", "state"] as const;
    if (!named?.id || keys.some((key) => filter[key] && filter[key] !== named[key])) return page;
    return { ...page, items: [...(cursor ? [] : [named]), ...page.items.filter(({ id }) => id !== named.id)] };
  }, Object.values(filter), { every: 15_000 });
  useEvents(({ proxy }) => {
    if (proxy && worlds.items.some((p) => p.id === proxy.id)) setPushed((all) => ({ ...all, [proxy.id]: proxy }));
  });

  const choose = (key: string) => (event: { currentTarget: HTMLSelectElement }) =>
    refine({ [key]: event.currentTarget.value });
  const empty = query.size ? (
    <Empty title="No world matches">
      <a href={link(["worlds"])}>Clear the filters</a>
    </Empty>
  ) : (
    <Empty title="No worlds yet">Add some with <code>worldtree apply -f worlds.yaml</code>.</Empty>
  );
  return (
    <>
      <Heading title="Worlds" />
      <div class="filters" role="search">
        <Search label="Name, code or id" value={filter.q ?? ""} onSearch={(q) => refine({ q })} />
        <Search label="Region" value={filter.region ?? ""} onSearch={(region) => refine({ region })} />
        <select aria-label="State" value={filter.state ?? ""} onChange={choose("state")}>
          <option value="">Any state</option>
          {states.map((state) => <option key={state}>{state}</option>)}
        </select>
        <select aria-label="Profile" value={filter.profile ?? ""} onChange={choose("profile")}>
          <option value="">Any profile</option>
          {profiles.data?.items.map(({ name }) => <option key={name}>{name}</option>)}
        </select>
        <select aria-label="Order" value={filter.sort ?? "players"} onChange={choose("sort")}>
          {sorts.map((sort) => <option key={sort} value={sort}>{sortLabels[sort]}</option>)}
        </select>
      </div>
      <Paged from={worlds} empty={empty}>
        {(items) => (
          <Table label="Worlds" columns={["World", "State", "Players", "Profile", "Region", "Owner", "Created"]}>
            {items.map((p) => <Row key={p.id} proxy={pushed[p.id] ?? p} />)}
          </Table>
        )}
      </Paged>
    </>
  );
}

function Row({ proxy }: { proxy: Proxy }) {
  return (
    <tr>
      <td class="wide">
        <a href={link(["worlds", proxy.id])}>{proxy.name}</a> <Traits proxy={proxy} />
        <div class="muted mono">{proxy.code}</div>
      </td>
      <td>
        <State value={proxy.state} />
      </td>
      <td>
        {proxy.players.toLocaleString()}
        {proxy.max_players !== null && <span class="muted"> / {proxy.max_players.toLocaleString()}</span>}
      </td>
      <td>{proxy.profile}</td>
      <td>{proxy.region || <span class="muted">any</span>}</td>
      <td>
        {proxy.owner ? <PlayerLink id={proxy.owner} name={proxy.owner_name} /> : <span class="muted">none</span>}
      </td>
      <td>
        <When time={proxy.created_at} />
      </td>
    </tr>
  );
}

/** Traits shows how a world differs from an open, public one. */
export function Traits({ proxy }: { proxy: Proxy }) {
  const traits = {
    closed: proxy.closed, private: !proxy.public, password: proxy.has_password,
    "allow list": proxy.allow_list, "always on": proxy.always_on, maintenance: Boolean(proxy.maintenance),
  };
  return (
    <span class="traits">
      {Object.entries(traits).map(
        ([name, has]) =>
          has && (
            <span key={name} class="badge">{name}</span>
          ),
      )}
    </span>
  );
}
