import { useState } from "preact/hooks";
import { api, ok, type Profile, type Proxy } from "../../lib/api";
import { profileLabel } from "../../lib/format";
import { useGet } from "../../lib/load";
import { Dialog, Empty, Failure, Field, Loading } from "../../ui";
import { Form, newKey, type Fields } from "../parts";
import { signedIn } from "../session";
import { SettingFields, settingFields, settingLabels } from "./SettingFields";
import { WorldFields, worldFields } from "./WorldFields";

type OnCreated = (world: Proxy) => void;

function CreateForm({ profiles, first, onCreated }: { profiles: Profile[]; first: Profile; onCreated: OnCreated }) {
  const [profile, setProfile] = useState(first);
  // One key for the form, so that trying again after a lost answer makes no second world.
  const [key] = useState(newKey);
  const create = async (field: Fields): Promise<void> => {
    if (!(await signedIn())) return;
    const [map, password] = [field("map") || undefined, field("password") || undefined];
    const settings = settingFields(field, profile.settings);
    const body = { ...worldFields(field), profile: profile.name, map, password, settings };
    onCreated(await ok(api.POST("/v1/proxies", { body, params: { header: { "Idempotency-Key": key } } })));
  };
  return (
    <Form action="Create world" submit={create} refusals={settingLabels(profile.settings)}>
      <WorldFields>
        <Field label="Kind">
          <select value={profile.name} onChange={(e) => setProfile(profiles[e.currentTarget.selectedIndex] ?? first)}>
            {profiles.map((one) => <option key={one.name} value={one.name}>{profileLabel(one)}</option>)}
          </select>
        </Field>
        {profile.maps.length > 0 && (
          <Field label="Map">
            <select name="map" key={profile.name}>{profile.maps.map((map) => <option key={map}>{map}</option>)}</select>
          </Field>
        )}
        {!profile.unticketed && (
          <Field label="Password">
            <input name="password" type="password" placeholder="None" autocomplete="new-password" />
          </Field>
        )}
      </WorldFields>
      <SettingFields key={profile.name} offered={profile.settings} />
    </Form>
  );
}

/** CreateDialog makes a world that the player owns. */
export function CreateDialog({ onCreated, onClose }: { onCreated: OnCreated; onClose(): void }) {
  const { data, error, reload } = useGet("/v1/profiles", {});
  const profiles = data?.items ?? [];
  return (
    <Dialog title="Create a world" onClose={onClose}>
      {!data && (error ? <Failure error={error} retry={reload} /> : <Loading />)}
      {profiles[0] && <CreateForm profiles={profiles} first={profiles[0]} onCreated={onCreated} />}
      {data && !profiles[0] && <Empty title="Not on this server">Its operator makes all the worlds.</Empty>}
    </Dialog>
  );
}
