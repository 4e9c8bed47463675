import { useState } from "preact/hooks";
import { api, asProblem, ok, type Problem, type Schemas } from "../lib/api";
import { useGet } from "../lib/load";
import { Dialog, Empty, Failure, Field, Icon, toast } from "../ui";
import { Capped, Loaded } from "./parts";
import { store } from "../lib/store";
import { count } from "../lib/format";

type Saved = Schemas["Blueprint"];
type Rule = Schemas["BlueprintRule"];

/** Row is a rule as it is typed. */
type Row = Record<keyof Rule, string>;

/** Draft is an edit, with the revision from which it began. */
interface Draft {
  revision: number;
  rows: Row[];
}

/** unsaved is the edit under way. It outlasts a visit to another view, and leaving the page asks first. */
const unsaved = store<Draft | undefined>(undefined);
addEventListener("beforeunload", (event) => unsaved.get() && event.preventDefault());

function draftOf({ revision, rules }: Saved): Draft {
  const rows = rules.map(({ build, hosts, region = "", warm, max }) => ({
    build,
    hosts: hosts?.join(", ") ?? "",
    region,
    warm: String(warm || ""),
    max: String(max || ""),
  }));
  return { revision, rows };
}

function ruleOf({ build, hosts, region, warm, max }: Row): Rule {
  const names = hosts.match(/[^\s,]+/g) ?? undefined;
  return { build, hosts: names, region: region.trim() || undefined, warm: Number(warm), max: Number(max) };
}

/** Blueprint edits which builds each host runs. */
export function Blueprint() {
  const saved = useGet("/v1/blueprint", {}, { every: 5000 });
  const builds = useGet("/v1/builds", {}).data?.items.map(({ name }) => name) ?? [];
  return <Loaded from={saved}>{(read) => <Editor read={read} reload={saved.reload} builds={builds} />}</Loaded>;
}

function Editor({ read, reload, builds }: { read: Saved; reload: () => void; builds: string[] }) {
  const [written, setWritten] = useState<Saved>();
  const draft = unsaved.use();
  const setDraft = unsaved.set;
  const [preview, setPreview] = useState<Schemas["BlueprintPreview"]>();
  const [refusal, setRefusal] = useState<Problem>();
  const [busy, setBusy] = useState(false);
  const saved = written && written.revision > read.revision ? written : read;
  const { revision, rows } = draft ?? draftOf(saved);
  const stale = !busy && revision < saved.revision;
  // A refusal that names a rule, as in "rules[1].warm needs …", is shown in its row.
  const [, faulty, fault] = /^rules\[(\d+)\]\.?(.*)/s.exec(refusal?.detail ?? "") ?? [];
  const edit = (next: Row[]) => {
    setDraft({ revision, rows: next });
    setRefusal(undefined);
  };
  const add = () => edit([...rows, { build: builds[0] ?? "", hosts: "", region: "", warm: "", max: "" }]);
  const discard = () => {
    setDraft(undefined);
    setRefusal(undefined);
  };
  const body = { revision, rules: rows.map(ruleOf) };
  /** Asks first if the edit takes a build from a host, or has a rule that matches none. */
  async function check(event: Event) {
    event.preventDefault();
    if (busy || !draft) return;
    try {
      const found = await ok(api.POST("/v1/blueprint/preview", { body }));
      if (found.unmatched.length > 0 || found.changes.some(({ runs }) => !runs)) setPreview(found);
      else await save();
    } catch (error) {
      setRefusal(asProblem(error));
    }
  }
  async function save() {
    setBusy(true);
    try {
      setWritten(await ok(api.PUT("/v1/blueprint", { body })));
      discard();
      toast("The blueprint is saved.");
    } catch (error) {
      setRefusal(asProblem(error));
    }
    setBusy(false);
    reload();
  }
  return (
    <form class="stack" aria-label="Blueprint" onSubmit={check}>
      <p class="muted">
        Revision {revision}. For each host and build, the first rule that matches holds.
        Applying a <code>worlds.yaml</code> that has a blueprint replaces it.
      </p>
      {rows.length === 0 && <Empty title="No rules">Add one to say which hosts run a build.</Empty>}
      {rows.map((row, i) => (
        <RuleRow
          key={i}
          number={i + 1}
          row={row}
          builds={builds}
          disabled={busy}
          fault={faulty === String(i) ? fault : undefined}
          onChange={(changes) => edit(rows.map((other, j) => (j === i ? { ...row, ...changes } : other)))}
          onRaise={() => edit([...rows.slice(0, i - 1), row, ...rows.slice(i - 1).filter((other) => other !== row)])}
          onRemove={() => edit(rows.filter((other) => other !== row))}
        />
      ))}
      {stale ? (
        <p class="impact caution" role="alert">
          Somebody has saved revision {saved.revision} meanwhile, so this edit cannot be saved.
          Discard it to see theirs.
        </p>
      ) : (
        <Failure error={!faulty && refusal} />
      )}
      <div class="line">
        <button type="button" disabled={busy} onClick={add}>
          <Icon name="plus" /> Add a rule
        </button>
        <div class="buttons">
          <button type="button" disabled={!draft || busy} onClick={discard}>Discard</button>
          <button class="primary" disabled={!draft || stale} aria-busy={busy}>Save</button>
        </div>
      </div>
      {preview && <Preview preview={preview} onSave={save} onClose={() => setPreview(undefined)} />}
    </form>
  );
}

function Preview(props: { preview: Schemas["BlueprintPreview"]; onSave(): void; onClose(): void }) {
  const { preview, onSave, onClose } = props;
  const confirm = () => {
    onClose();
    onSave();
  };
  return (
    <Dialog title="Save this blueprint?" onClose={onClose}>
      {preview.unmatched.map((n) => (
        <p key={n} class="impact caution">Rule {n + 1} matches no host. Check its region and its hosts' names.</p>
      ))}
      <ul aria-label="Changes">
        <Capped items={preview.changes} first={20}>
          {({ host, build, runs, players }) => (
            <li key={`${host}/${build}`}>
              <strong>{host}</strong> {runs ? "begins to run" : "stops running"} {build}
              {players > 0 && `, which has ${count(players, "player")} there`}.
            </li>
          )}
        </Capped>
      </ul>
      <div class="buttons">
        <button type="button" onClick={onClose}>Keep editing</button>
        <button type="button" class="primary" onClick={confirm}>Save anyway</button>
      </div>
    </Dialog>
  );
}

interface RuleProps {
  number: number;
  row: Row;
  builds: string[];
  disabled: boolean;
  fault?: string;
  onChange: (changes: Partial<Row>) => void;
  onRaise: () => void;
  onRemove: () => void;
}

function RuleRow({ number, row, builds, disabled, fault, onChange, onRaise, onRemove }: RuleProps) {
  const bind = (key: keyof Row) => ({
    value: row[key],
    onInput: (event: { currentTarget: { value: string } }) => onChange({ [key]: event.currentTarget.value }),
  });
  return (
    <fieldset class="card rule" aria-label={`Rule ${number}`} disabled={disabled}>
      <Field label="Build">
        <select required {...bind("build")}>
          {[...new Set([...builds, row.build])].map((name) => <option key={name}>{name}</option>)}
        </select>
      </Field>
      <Field label="Hosts">
        <input placeholder="All, or eu-1, us-*" spellcheck={false} autocapitalize="off" {...bind("hosts")} />
      </Field>
      <Field label="Region">
        <input placeholder="Any" spellcheck={false} autocapitalize="off" {...bind("region")} />
      </Field>
      <Field label="Spares each">
        <input type="number" min={0} placeholder="0" {...bind("warm")} />
      </Field>
      <Field label="At most each">
        <input type="number" min={1} placeholder="No limit" {...bind("max")} />
      </Field>
      <div class="buttons">
        <button type="button" class="quiet" disabled={number === 1} onClick={onRaise}>Move up</button>
        <button type="button" class="quiet" onClick={onRemove}>Remove</button>
      </div>
      <Failure error={fault} />
    </fieldset>
  );
}
