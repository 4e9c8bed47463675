import { useState } from "preact/hooks";
import { useGet, useList } from "../lib/load";
import { Empty } from "../ui";
import { Act } from "./Actions";
import { announce, beginMaintenance, endMaintenance } from "./installationOperations";
import { Heading, Paged, Table, When, WorldLink } from "./parts";

/** Maintenance keeps players out of all worlds or a profile's, and announces to them. */
export function Maintenance() {
  const list = useList("/v1/maintenance", {}, { every: 10_000 });
  const profiles = useGet("/v1/profiles", {}).data?.items ?? [];
  const [profile, setProfile] = useState<string>();
  const of = profile ? `the worlds of ${profile}` : "all worlds";
  return (
    <>
      <Heading title="Maintenance" />
      <div class="filters">
        <select aria-label="Worlds" onChange={(e) => setProfile(e.currentTarget.value || undefined)}>
          <option value="">All worlds</option>
          {profiles.map(({ name }) => <option key={name} value={name}>The worlds of {name}</option>)}
        </select>
        <Act operation={announce(profile, of)}>Announce</Act>
        <Act operation={beginMaintenance({ profile }, of)}>Begin maintenance</Act>
      </div>
      <Paged from={list} empty={<Empty title="No maintenance is under way" />}>
        {(items) => (
          <Table label="Maintenance" columns={["Of", "Since", "Message", ""]}>
            {items.map(({ proxy_id, profile, since, message }) => (
              <tr key={`${proxy_id}/${profile}`}>
                <td>{proxy_id ? <WorldLink id={proxy_id} /> : (profile ?? "All worlds")}</td>
                <td><When time={since} /></td>
                <td class="wide">{message}</td>
                <td><Act class="small" operation={endMaintenance({ proxy: proxy_id, profile })}>End</Act></td>
              </tr>
            ))}
          </Table>
        )}
      </Paged>
    </>
  );
}
