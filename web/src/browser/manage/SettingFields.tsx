import type { Profile, Proxy, Schemas } from "../../lib/api";
import { Field } from "../../ui";
import type { Fields } from "../parts";

type Offered = Profile["settings"];

const inOrder = (offered: Offered) =>
  Object.entries(offered ?? {}).sort(([, a], [, b]) => (a.order ?? 0) - (b.order ?? 0));

function SettingField({ name, setting, value }: { name: string; setting: Schemas["Setting"]; value: unknown }) {
  const { type, label = name, choices, min, max, max_length } = setting;
  if (type === "bool") {
    return <label class="tick"><input name={name} type="checkbox" defaultChecked={value === true} />{label}</label>;
  }
  const text = value === undefined ? "" : String(value);
  return (
    <Field label={label}>
      {choices ? (
        <select name={name}>
          {choices.map((choice) => <option key={choice} value={choice} ref={choose(choice === text)}>{choice}</option>)}
        </select>
      ) : type === "int" ? (
        <input name={name} type="number" defaultValue={text} min={min} max={max} />
      ) : (
        <input name={name} defaultValue={text} maxLength={max_length} autocomplete="off" />
      )}
    </Field>
  );
}

// The attribute selected would undo the player's choice each time that the form is drawn.
const choose = (chosen: boolean) => (option: HTMLOptionElement | null) => {
  if (option) option.defaultSelected = chosen;
};

/** SettingFields is the form that a profile's settings describe. */
export function SettingFields({ offered, values }: { offered: Offered; values?: Proxy["settings"] }) {
  return inOrder(offered).map(([key, setting]) => (
    <SettingField key={key} name={`settings.${key}`} setting={setting} value={values?.[key] ?? setting.default} />
  ));
}

/** settingFields reads those that differ from what the form began with, so that the rest follow their defaults. */
export function settingFields(field: Fields, offered: Offered, values?: Proxy["settings"]): Record<string, unknown> {
  return Object.fromEntries(inOrder(offered).flatMap(([key, { type, default: usual }]) => {
    const text = field(`settings.${key}`);
    const value = type === "bool" ? text !== "" : text === "" ? null : type === "int" ? Number(text) : text;
    return value === (values?.[key] ?? usual ?? null) ? [] : [[key, value]];
  }));
}

/** settingLabels names each in a refusal. */
export const settingLabels = (offered: Offered): Record<string, string> =>
  Object.fromEntries(inOrder(offered).map(([key, { label }]) => [`settings.${key}`, label ?? key]));
