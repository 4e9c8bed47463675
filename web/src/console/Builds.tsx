import type { Schemas } from "../lib/api";
import { count, span } from "../lib/format";
import { useGet } from "../lib/load";
import { Empty } from "../ui";
import { Heading, Loaded, Table } from "./parts";
import { openLog } from "./Instances";

type Build = Schemas["Build"];

const tones = { current: "good", rolling: "warn", stalled: "bad" };

/** Builds shows how far each build has been rolled out. */
export function Builds() {
  const builds = useGet("/v1/builds", {}, { every: 3000 });
  return (
    <>
      <Heading title="Builds" />
      <Loaded from={builds}>
        {({ items }) =>
          items.length ? (
            items.map((build) => <Rollout key={build.name} build={build} />)
          ) : (
            <Empty title="No builds yet">Add one with <code>worldtree apply -f worlds.yaml</code>.</Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Rollout({ build }: { build: Build }) {
  const total = build.revisions.reduce((sum, r) => sum + r.instances, 0);
  const newest = build.revisions.find((r) => r.build === build.name && r.revision === build.revision)?.ready ?? 0;
  const failing = build.state === "current" && !build.proven && Boolean(build.failure);
  const tone = failing ? "bad" : build.state === "current" && !build.proven ? "" : tones[build.state];
  const failed = build.failed_container_id;
  return (
    <section class="card stack" aria-label={build.name}>
      <div class="line">
        <h2>{build.name}</h2>
        <span class={`badge ui-state ${tone}`}>{failing ? "failing" : build.state}</span>
        <span class="muted">
          Revision {build.revision}
          {build.version && `, version ${build.version}`}
        </span>
      </div>
      <p>{summary(build)}</p>
      {build.failure && <pre class="log bad">{build.failure}</pre>}
      {failed && (
        <button class="small more" onClick={() => openLog(`Log of ${build.name}`, failed)}>Read its log</button>
      )}
      {total > 0 && build.state !== "current" && (
        <label class="stack muted">
          {newest.toLocaleString()} of {count(total, "instance")} ready on revision {build.revision}
          <progress value={newest} max={total} />
        </label>
      )}
      <Table label={`Revisions of ${build.name}`} columns={["Revision", "Version", "Instances", "Players"]}>
        {build.revisions.map((r) => (
          <tr key={`${r.build}/${r.revision}`}>
            <td data-label="Revision">
              {r.build !== build.name && `${r.build} `}
              {r.revision} {r.serving && !failing && <span class="badge">serving</span>}
            </td>
            <td>{r.version || <span class="muted">none</span>}</td>
            <td>{r.instances.toLocaleString()}</td>
            <td>{r.players.toLocaleString()}</td>
          </tr>
        ))}
      </Table>
    </section>
  );
}

function summary({ state, revision, serving_revision, proven, failure, deadline_in }: Build): string {
  if (state === "stalled") {
    const remedy = "Apply a corrected file, or the same one to try again.";
    return `Revision ${revision} does not start, so revision ${serving_revision} serves. ${remedy}`;
  }
  if (state === "current" && proven) return "Nothing runs but the newest revision.";
  if (state === "current" && failure) return `Revision ${revision} does not start, and no other serves.`;
  if (state === "current") return "No instance of the newest revision has been ready yet.";
  const when = deadline_in === undefined ? "go once they are empty" : `are drained in ${span(deadline_in)}`;
  const older = `Older instances ${when}.`;
  return proven ? older : `Revision ${revision} has not been ready yet. ${older}`;
}
