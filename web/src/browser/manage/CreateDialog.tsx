import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, ok, type Profile, type Proxy } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { Dialog, Empty, Failure, Field, Loading } from "../../ui";
import { Form, type Fields } from "../action";
import { signedIn } from "../session";
import { WorldFields, worldFields } from "./WorldFields";

interface Props {
  onCreated(world: Proxy): void;
  onClose(): void;
}

function CreateForm({ profiles, first, onCreated }: { profiles: Profile[]; first: Profile } & Pick<Props, "onCreated">): JSX.Element {
  const [profile, setProfile] = useState(first);
  // One key for the form, so that trying again after a lost answer makes no second world.
  const [key] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const create = async (field: Fields): Promise<void> => {
    if (!(await signedIn())) return;
    const body = { ...worldFields(field), profile: profile.name, map: field("map") || undefined, password: field("password") || undefined };
    onCreated(await ok(api.POST("/v1/proxies", { body, params: { header: { "Idempotency-Key": key } } })));
  };
  return (
    <Form action="Create world" submit={create}>
      <WorldFields>
        <Field label="Kind">
          <select value={profile.name} onChange={(event) => setProfile(profiles[event.currentTarget.selectedIndex] ?? first)}>
            {profiles.map(({ name, mode }) => (
              <option key={name} value={name}>
                {mode && mode !== name ? `${name} (${mode})` : name}
              </option>
            ))}
          </select>
        </Field>
        {profile.maps.length > 0 && (
          <Field label="Map">
            <select name="map" key={profile.name}>
              {profile.maps.map((map) => (
                <option key={map}>{map}</option>
              ))}
            </select>
          </Field>
        )}
        {!profile.unticketed && (
          <Field label="Password">
            <input name="password" type="password" placeholder="None" autocomplete="new-password" />
          </Field>
        )}
      </WorldFields>
    </Form>
  );
}

/** CreateDialog makes a world that the player owns. */
export function CreateDialog({ onCreated, onClose }: Props): JSX.Element {
  const { data, error, reload } = useLoad((signal) => ok(api.GET("/v1/profiles", { signal })), []);
  const profiles = data?.items ?? [];
  return (
    <Dialog title="Create a world" onClose={onClose}>
      {!data && (error ? <Failure error={error} retry={reload} /> : <Loading />)}
      {profiles[0] && <CreateForm profiles={profiles} first={profiles[0]} onCreated={onCreated} />}
      {data && !profiles[0] && <Empty title="Not on this server">Its operator makes all the worlds.</Empty>}
    </Dialog>
  );
}
