import type { Schemas } from "../lib/api";
import { reasonText, span } from "../lib/format";
import { useGet } from "../lib/load";
import { Empty, Name } from "../ui";
import { Characters } from "./Characters";
import { link, refine } from "./location";
import { Heading, Loaded, PlayerLink, Search, Table, When, type ViewProps } from "./parts";
import { Quota } from "./Quota";

type Whereabouts = Schemas["Whereabouts"];

/** Players finds where a player is, or why they wait. */
export function Players({ query }: ViewProps) {
  const id = query.get("id") ?? "";
  const name = query.get("character") ?? "";
  return (
    <>
      <Heading title="Find a player" />
      <div class="filters" role="search">
        <Search label="Player id" value={id} onSearch={(text) => refine({ id: text, character: "" })} />
        <Search label="Character name" value={name} onSearch={(text) => refine({ id: "", character: text })} />
      </div>
      {id ? <Player key={id} id={id} /> : name ? <Characters name={name} /> : (
        <Empty title="Who are you looking for?">
          Give their whole id, which is the “sub” of their token, or how a character’s name begins.
          Each world also lists who is on.
        </Empty>
      )}
    </>
  );
}

function Player({ id }: { id: string }) {
  const found = useGet("/v1/players/{player}", { path: { player: id } }, { every: 2000 });
  return (
    <Loaded from={found}>
      {(player) => (
        <>
          <Now player={player} />
          <Characters player={id} />
          <Quota id={id} />
          {player.recent.length > 0 && <Recent stays={player.recent} />}
        </>
      )}
    </Loaded>
  );
}

const world = (place: { proxy_id: string; proxy_name: string }) =>
  <a href={link(["worlds", place.proxy_id])}>{place.proxy_name}</a>;

function Now({ player: found }: { player: Whereabouts }) {
  const { player, name, playing, seats, waiting, party, partial, recent } = found;
  return (
    <section class="card stack" aria-label="Whereabouts">
      <h2><Name id={player} name={name} /></h2>
      {playing.map((stay) => (
        <p key={stay.proxy_id}>
          <span class="badge good">Playing</span> in {world(stay)}, on <strong>{stay.channel}</strong>
          {stay.character && ` as ${stay.character}`}. Entered <When time={stay.since} />.
        </p>
      ))}
      {seats.map((seat) => (
        <p key={seat.instance_id}>
          <span class="badge warn">Holds a seat</span> in {world(seat)}, on <strong>{seat.channel}</strong>,
          for {span(seat.expires_in ?? 0)} more. They are not connected to that game.
        </p>
      ))}
      {waiting.map((place) => (
        <p key={place.proxy_id}>
          <span class="badge warn">Waiting</span> for {place.zone || "room"} in {world(place)},
          in place <strong>{place.position}</strong>. {reasonText(place.reason)}
          {place.detail ? `: ${place.detail}` : "."}
        </p>
      ))}
      {playing.length + seats.length + waiting.length === 0 && (
        <p class="muted">
          Not playing, and not waiting.
          {recent.length === 0 && " No earlier visit is on record either: check the id and its letter case."}
        </p>
      )}
      {partial && (
        <p class="warn">
          Seats and queues may be missing here: Redis is unreachable, or too many worlds are awake to ask them all.
        </p>
      )}
      {party && (
        <p class="facts">
          <span class="muted">Party</span>
          {party.members.map((member) => (
            <span key={member}>
              <PlayerLink id={member} name={party.names?.[member]} />
              {member === party.leader && " (leader)"}
            </span>
          ))}
        </p>
      )}
    </section>
  );
}

function Recent({ stays }: { stays: Whereabouts["recent"] }) {
  return (
    <>
      <h2>Recent visits</h2>
      <Table label="Recent visits" columns={["World", "Shard", "Character", "Entered", "Stayed"]}>
        {stays.map((stay) => (
          <tr key={`${stay.proxy_id}/${stay.visit}`}>
            <td class="wide">{world(stay)}</td>
            <td>{stay.channel}</td>
            <td>{stay.character || <span class="muted">default</span>}</td>
            <td>
              <When time={stay.since} />
            </td>
            <td>{stay.until && span((Date.parse(stay.until) - Date.parse(stay.since)) / 1000)}</td>
          </tr>
        ))}
      </Table>
    </>
  );
}
