import { useState } from "preact/hooks";
import { client, type Character, type Proxy } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { Confirm, Failure, Field, Loading } from "../../ui";
import { Form } from "../parts";
import { me, signedIn } from "../session";
import { playAs } from "./attempt";

const refusals = { name_taken: "Somebody has that name. Choose another.", character_online: "It is in a game now." };

/** describe shows the summary that the demo game saves. Another game's is not shown. */
function describe({ summary, online, played_at }: Character): string {
  const { world, bag } = (summary ?? {}) as { world?: unknown; bag?: unknown };
  const items = Object.entries(bag ?? {}).map(([kind, count]) => `${String(count)} ${kind}`).join(", ");
  const state = online ? "Online" : played_at ? "" : "New";
  return [state, typeof world === "string" && world, items].filter(Boolean).join(" · ");
}

const nameInput = { name: "name", required: true, maxLength: 32, autocomplete: "off" };

/** Characters is the selection screen of a world's realm. */
export function Characters({ world }: { world: Proxy }) {
  const realm = world.realm ?? "";
  const player = me.use()?.player;
  const [changing, setChanging] = useState<{ character: Character; deleting?: boolean }>();
  const mine = useLoad(async (signal) => {
    const found: Character[] = [];
    if (player) for await (const each of client.characters.list({ realm, player }, { signal })) found.push(each);
    return found;
  }, [realm, player]);
  const done = (): void => {
    setChanging(undefined);
    mine.reload();
  };
  const create = async (name: string, form: HTMLFormElement): Promise<void> => {
    if (!(await signedIn())) return;
    await client.characters.create({ realm, name });
    form.reset();
    mine.reload();
  };
  return (
    <>
      <Failure error={mine.error} retry={mine.reload} />
      {!mine.data && !mine.error && <Loading />}
      <ul class="characters" aria-label="Your characters">
        {mine.data?.map((character) => (
          <li key={character.id}>
            {changing?.character.id === character.id && !changing.deleting ? (
              <Form inline action="Rename" refusals={refusals}
                submit={(field) => client.characters.rename(character.id, field("name")).then(done)}>
                <Field label="New name"><input {...nameInput} defaultValue={character.name} /></Field>
              </Form>
            ) : (
              <>
                <div class="grow">
                  <strong><bdi>{character.name}</bdi></strong>
                  <p class="muted">{describe(character)}</p>
                </div>
                <button class="quiet small" aria-label={`Rename ${character.name}`}
                  onClick={() => setChanging({ character })}>Rename</button>
                <button class="quiet small" aria-label={`Delete ${character.name}`}
                  onClick={() => setChanging({ character, deleting: true })}>Delete</button>
                <button class="primary small" aria-label={`Play ${character.name}`}
                  onClick={() => playAs(world, character.name)}>Play</button>
              </>
            )}
          </li>
        ))}
      </ul>
      <Form inline action="Create" refusals={refusals} submit={(field, form) => create(field("name"), form)}>
        <Field label="New character"><input {...nameInput} /></Field>
      </Form>
      <p class="muted">A character keeps what it has in every world of this realm.</p>
      {changing?.deleting && (
        <Confirm title={`Delete ${changing.character.name}?`} action="Delete" danger onClose={done}
          onConfirm={() => client.characters.delete(changing.character.id)}>
          All that it has is lost for good.
        </Confirm>
      )}
    </>
  );
}
