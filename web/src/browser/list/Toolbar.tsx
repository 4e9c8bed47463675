import { useRef, useState } from "preact/hooks";
import { get, type Proxy } from "../../lib/api";
import { useLoad } from "../../lib/load";
import { useDelayed } from "../../lib/hooks";
import { Icon } from "../../ui";
import { pings } from "../pings";
import { filters, refine } from "./filters";

const typingMs = 200;

function Search({ q }: { q: string }) {
  const [draft, setDraft] = useState<{ q: string }>();
  useDelayed(draft, typingMs, () => {
    refine({ q: draft?.q });
    setDraft((now) => (now === draft ? undefined : now));
  });
  return (
    <label class="world-search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search worlds"
        placeholder="Search worlds"
        maxLength={100}
        value={draft?.q ?? q}
        onInput={(event) => setDraft({ q: event.currentTarget.value })}
      />
    </label>
  );
}

type Chosen = "mode" | "region" | "state" | "has_password" | "sort";

function Choice({ name, label, options }: { name: Chosen | `setting.${string}`; label: string; options: string[][] }) {
  const f = filters.use();
  const value = (name.startsWith("setting.") ? f.settings?.[name.slice("setting.".length)] : f[name as Chosen]) ?? "";
  return (
    <select
      aria-label={label}
      class={value && "chosen"}
      value={value}
      onChange={(event) => refine({ [name]: event.currentTarget.value })}
    >
      {options.map(([option, text]) => <option key={option} value={option}>{text}</option>)}
    </select>
  );
}

/** useSeen offers every value that a field has had in the list, since the API has no list of them. */
function useSeen(field: "mode" | "region", worlds: Proxy[], chosen = ""): string[][] {
  const seen = useRef(new Set<string>()).current.add(chosen);
  for (const world of worlds) seen.add(world[field]);
  seen.delete("");
  return [["", `Any ${field}`], ...[...seen].sort().map((value) => [value, value])];
}

/** SettingChoices has a menu for each public setting with a few values, of the profiles that the list has shown. */
function SettingChoices({ worlds }: { worlds: Proxy[] }) {
  const examples = useRef(new Map<string, string>()).current;
  for (const { profile, id, settings } of worlds) if (settings && !examples.has(profile)) examples.set(profile, id);
  const profiles = useLoad(
    (signal) => Promise.all([...examples.values()].map((proxy) =>
      get("/v1/proxies/{proxy}/profile", { path: { proxy } }, signal))),
    [examples.size],
  );
  const menus = new Map<string, { label: string; values: Map<string, string> }>();
  for (const [key, setting] of profiles.data?.flatMap((profile) => Object.entries(profile.settings ?? {})) ?? []) {
    const { label = key, type, choices } = setting;
    if (!setting.public || (type !== "bool" && !choices)) continue;
    const values = menus.get(key)?.values ?? new Map([["", `${label}: any`]]);
    if (type === "bool") values.set("true", `${label}: on`).set("false", `${label}: off`);
    for (const choice of choices ?? []) values.set(choice, `${label}: ${choice}`);
    menus.set(key, { label, values });
  }
  return [...menus].map(([key, { label, values }]) => (
    <Choice key={key} name={`setting.${key}`} label={label} options={[...values]} />
  ));
}

const states = [["", "Any state"], ["running", "Running"], ["sleeping", "Sleeping"]];
const locks = [["", "Any access"], ["false", "No password"], ["true", "Password"]];
const sorts = [["", "Most players"], ["name", "By name"], ["created", "Newest"]];

/** Toolbar holds the search, the filters and the sort. */
export function Toolbar({ worlds }: { worlds: Proxy[] }) {
  const f = filters.use();
  const modes = useSeen("mode", worlds, f.mode);
  const trips = pings.use();
  const regions = useSeen("region", worlds, f.region).map(([name = "", text = ""]) => [
    name, trips.has(name) ? `${text} (${trips.get(name)} ms)` : text,
  ]);
  return (
    <div class="world-tools" role="search">
      <Search q={f.q ?? ""} />
      <div class="world-filters">
        <Choice name="mode" label="Mode" options={modes} />
        {regions.length > 1 && <Choice name="region" label="Region" options={regions} />}
        <Choice name="state" label="State" options={states} />
        <Choice name="has_password" label="Access" options={locks} />
        <SettingChoices worlds={worlds} />
        <Choice name="sort" label="Sort" options={sorts} />
        <label class="tick">
          <input
            type="checkbox"
            checked={Boolean(f.has_room)}
            onChange={(event) => refine({ has_room: event.currentTarget.checked ? "true" : "" })}
          />
          Has room
        </label>
      </div>
    </div>
  );
}
