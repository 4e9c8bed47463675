import { useState } from "preact/hooks";
import { client, type Character } from "../lib/api";
import { useList, useLoad } from "../lib/load";
import { Dialog, Empty } from "../ui";
import { link } from "./location";
import { Loaded, Paged, PlayerLink, Table, When } from "./parts";

/** Characters lists a player's, or those whose names begin alike. */
export function Characters({ name, player }: { name?: string; player?: string }) {
  const found = useList("/v1/characters", { query: { name, player } }, { every: 5000 });
  const [open, setOpen] = useState<Character>();
  const none = name && <Empty title="No character’s name begins so">Letter case does not matter.</Empty>;
  return (
    <>
      <Paged from={found} empty={none}>
        {(characters) => (
          <Table label="Characters" columns={["Character", "Realm", "Player", "Where", "Saves"]}>
            {characters.map((character) => (
              <tr key={character.id}>
                <td class="wide"><bdi>{character.name}</bdi></td>
                <td>{character.realm}</td>
                <td><PlayerLink id={character.player} /></td>
                <td>
                  {character.proxy_id ? (
                    <a href={link(["worlds", character.proxy_id])}>{character.online ? "Online" : "Last world"}</a>
                  ) : "Never played"}
                </td>
                <td>
                  <button class="small" aria-label={`Saves of ${character.name}`} onClick={() => setOpen(character)}>
                    Revision {character.revision}
                  </button>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Paged>
      {open && <Saves character={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}

function Saves({ character: { id, name }, onClose }: { character: Character; onClose(): void }) {
  const versions = useList("/v1/characters/{id}/saves", { path: { id } });
  const [shown, show] = useState(0);
  return (
    <Dialog title={`Saves of ${name}`} onClose={onClose}>
      <Paged from={versions} empty={<p class="muted">It has never been saved.</p>}>
        {(saves) => saves.map(({ revision, saved_at, saved_by }) => (
          <details key={revision} open={shown === revision} onToggle={(e) => e.currentTarget.open && show(revision)}>
            <summary>
              Revision {revision}, {saved_at && <When time={saved_at} />}{saved_by && `, by ${saved_by}`}
            </summary>
            {shown === revision && <Save id={id} revision={revision} />}
          </details>
        ))}
      </Paged>
    </Dialog>
  );
}

const maxShown = 20_000;

function Save({ id, revision }: { id: string; revision: number }) {
  const save = useLoad((signal) => client.characters.save(id, revision, { signal }), [id, revision]);
  return (
    <Loaded from={save}>
      {({ data: { text } }) => <code class="save">{text.slice(0, maxShown)}{text.length > maxShown && "…"}</code>}
    </Loaded>
  );
}
