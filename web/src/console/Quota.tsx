import { useState } from "preact/hooks";
import { api, ok } from "../lib/api";
import { bytes } from "../lib/format";
import { useGet } from "../lib/load";
import { Failure, Field, toast } from "../ui";
import { Act } from "./Actions";
import { erasePlayer } from "./installationOperations";
import { Loaded } from "./parts";

const inMegabytes = (size?: number) => size && size / 1e6;

/** Quota shows and sets what a player's worlds may take. */
export function Quota({ id }: { id: string }) {
  const params = { path: { player: id } };
  const quota = useGet("/v1/players/{player}/quota", params);
  const [refusal, setRefusal] = useState<unknown>();
  function save(event: Event & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [worlds, awake_worlds, megabytes = 0] = ["worlds", "awake", "stored"].map((name) => Number(form.get(name)));
    const body = { worlds, awake_worlds, stored_bytes: Math.round(megabytes * 1e6) };
    setRefusal(undefined);
    ok(api.PUT("/v1/players/{player}/quota", { params, body })).then(() => {
      quota.reload();
      toast("The quota is saved.");
    }, setRefusal);
  }
  const limitField = (name: string, label: string, used: number | string, own?: number, limit?: number) => (
    <Field label={label} hint={own ? `${used} now` : `${used} now, of ${limit ?? "any number"}`}>
      <input key={own} name={name} type="number" min={0} step="any" defaultValue={own} placeholder="Default" />
    </Field>
  );
  return (
    <Loaded from={quota}>
      {({ limit, own, used }) => (
        <form class="card stack" aria-label="Quota" onSubmit={save}>
          <div class="filters">
            {limitField("worlds", "Worlds", used.worlds ?? 0, own.worlds, limit.worlds)}
            {limitField("awake", "Awake at once", used.awake_worlds ?? 0, own.awake_worlds, limit.awake_worlds)}
            {limitField("stored", "Stored, in MB", bytes(used.stored_bytes ?? 0),
              inMegabytes(own.stored_bytes), inMegabytes(limit.stored_bytes))}
          </div>
          <Failure error={refusal} />
          <div class="buttons">
            <Act class="danger" operation={erasePlayer(id)}>Erase this player</Act>
            <button>Save the quota</button>
          </div>
        </form>
      )}
    </Loaded>
  );
}
