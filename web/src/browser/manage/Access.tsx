import { useId } from "preact/hooks";
import { api, ok } from "../../lib/api";
import { useList, type Pages } from "../../lib/load";
import { Field } from "../../ui";
import { Form, Refusal, useAction } from "../parts";
import { me } from "../session";
import { Entries } from "./Entries";
import { Button, nameOf, Person, type Somebody } from "./Person";
import type { TabProps } from "./tab";

interface ListProps {
  label: string;
  none: string;
  /** The submit button's text. Without one the list cannot be changed. */
  action?: string;
  pages: Pages<Somebody>;
  suggested: Somebody[];
  add(player: string): Promise<unknown>;
  remove(player: string): Promise<unknown>;
}

function List({ label, none, action, pages, suggested, add, remove }: ListProps) {
  const { error, run } = useAction();
  const id = useId();
  const submit = async (typed: string, form: HTMLFormElement): Promise<void> => {
    const named = suggested.filter(({ name }) => name === typed);
    if (named.length > 1) throw new Error("Several players have that name. Choose one from the suggestions.");
    await add(named[0]?.player ?? typed);
    form.reset();
    pages.reload();
  };
  return (
    <>
      <Entries label={label} pages={pages} none={none}>
        {(who) => (
          <Person key={who.player} who={who}>
            {action && (
              <Button verb="Remove" who={who} onClick={() => run(() => remove(who.player).then(pages.reload))} />
            )}
          </Person>
        )}
      </Entries>
      <Refusal text={error} />
      {action && (
        <Form inline action={action} submit={(field, form) => submit(field("player").trim(), form)}>
          <Field label={`${label}: a recent player, or a player id`}>
            <input name="player" list={id} required autocomplete="off" />
          </Field>
          <datalist id={id}>
            {suggested.map((who) => <option key={who.player} value={who.player}>{nameOf(who)}</option>)}
          </datalist>
        </Form>
      )}
    </>
  );
}

/** Access keeps a world's allow list and its co-owners. */
export function Access({ world, onChange }: TabProps) {
  const path = { proxy: world.id };
  const allowed = useList("/v1/proxies/{proxy}/allowed", { path });
  const coOwners = useList("/v1/proxies/{proxy}/co-owners", { path });
  const recent = useList("/v1/proxies/{proxy}/recent", { path, query: { limit: 200 } });
  const suggested = recent.items.filter(({ player }) => player !== world.owner);
  const { error, run } = useAction();
  const one = (player: string) => ({ params: { path: { ...path, player } } });
  const restrict = async (allow_list: boolean) =>
    onChange(await ok(api.PATCH("/v1/proxies/{proxy}", { params: { path }, body: { allow_list } })));
  return (
    <>
      {!world.unticketed && (
        <>
          <label class="tick">
            <input type="checkbox" checked={world.allow_list} onChange={() => run(() => restrict(!world.allow_list))} />
            Let in only the owners and those on the allow list
          </label>
          <Refusal text={error} />
          <List label="Allow list" none="Nobody is on it." action="Allow" pages={allowed} suggested={suggested}
            add={(player) => ok(api.PUT("/v1/proxies/{proxy}/allowed/{player}", one(player)))}
            remove={(player) => ok(api.DELETE("/v1/proxies/{proxy}/allowed/{player}", one(player)))} />
        </>
      )}
      <List label="Co-owners" none="A co-owner can do all that you can, but end the world and choose co-owners."
        action={me.get()?.player === world.owner ? "Add" : undefined} pages={coOwners} suggested={suggested}
        add={(player) => ok(api.PUT("/v1/proxies/{proxy}/co-owners/{player}", one(player)))}
        remove={(player) => ok(api.DELETE("/v1/proxies/{proxy}/co-owners/{player}", one(player)))} />
    </>
  );
}
