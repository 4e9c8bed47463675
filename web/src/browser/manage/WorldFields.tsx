import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Proxy } from "../../lib/api";
import { Field } from "../../ui";
import type { Fields } from "../parts";

/** WorldFields are those that creating a world and editing it share. `children` go beside the cap. */
export function WorldFields({ world, children }: { world?: Proxy; children: ComponentChildren }) {
  const name = useRef<HTMLInputElement>(null);
  // A new world's form arrives after its dialog has opened, too late for autofocus.
  useLayoutEffect(() => {
    if (!world) name.current?.focus();
  }, []);
  return (
    <>
      <Field label="Name">
        <input ref={name} name="name" defaultValue={world?.name} required maxLength={100} autocomplete="off" />
      </Field>
      <Field label="Description">
        <textarea name="description" defaultValue={world?.description} rows={2} maxLength={2000} />
      </Field>
      <div class="pair">
        {children}
        <Field label="Player cap">
          <input name="cap" type="number" min={1} defaultValue={world?.max_players ?? ""} placeholder="No cap" />
        </Field>
      </div>
      <label class="tick">
        <input name="private" type="checkbox" defaultChecked={world?.public === false} />
        Private: found only by its code or link
      </label>
    </>
  );
}

/** worldFields reads WorldFields as the API takes them. */
export function worldFields(field: Fields) {
  return {
    name: field("name").trim(),
    description: field("description").trim(),
    max_players: Number(field("cap")),
    public: !field("private"),
  };
}
