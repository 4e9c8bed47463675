import { api, ok, type Proxy } from "../../lib/api";
import { Field, toast } from "../../ui";
import { Form, type Fields } from "../parts";
import { WorldFields, worldFields } from "./WorldFields";

/** Settings edits a world's name, cap, listing and password. */
export function Settings({ world, onChange }: { world: Proxy; onChange(world: Proxy): void }) {
  const save = async (field: Fields, form: HTMLFormElement): Promise<void> => {
    const body = { ...worldFields(field), password: field("password") || (field("unlock") ? "" : undefined) };
    onChange(await ok(api.PATCH("/v1/proxies/{proxy}", { params: { path: { proxy: world.id } }, body })));
    // Left in its field, the password would be set again by the next save.
    const input = form.elements.namedItem("password");
    if (input instanceof HTMLInputElement) input.value = "";
    toast("Saved.");
  };
  return (
    <Form action="Save" submit={save}>
      <WorldFields world={world}>
        {!world.unticketed && (
          <Field label="New password">
            <input name="password" type="password"
              placeholder={world.has_password ? "Unchanged" : "None"} autocomplete="new-password" />
          </Field>
        )}
      </WorldFields>
      {world.has_password && (
        <label class="tick">
          <input name="unlock" type="checkbox" />
          Remove the password
        </label>
      )}
    </Form>
  );
}
