import { api, ok } from "../../lib/api";
import { Field, toast } from "../../ui";
import { Form, type Fields } from "../parts";
import { SettingFields, settingFields, settingLabels } from "./SettingFields";
import type { TabProps } from "./tab";
import { WorldFields, worldFields } from "./WorldFields";

/** Settings edits a world's name, cap, listing and password, and what its profile offers. */
export function Settings({ world, profile, onChange }: TabProps) {
  const save = async (field: Fields, form: HTMLFormElement): Promise<void> => {
    const password = field("password") || (field("unlock") ? "" : undefined);
    const body = { ...worldFields(field), password, settings: settingFields(field, profile.settings, world.settings) };
    onChange(await ok(api.PATCH("/v1/proxies/{proxy}", { params: { path: { proxy: world.id } }, body })));
    // Left in its field, the password would be set again by the next save.
    const input = form.elements.namedItem("password");
    if (input instanceof HTMLInputElement) input.value = "";
    toast("Saved.");
  };
  return (
    <Form action="Save" submit={save} refusals={settingLabels(profile.settings)}>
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
      <SettingFields offered={profile.settings} values={world.settings} />
    </Form>
  );
}
