import { api, ok, type Schemas } from "../lib/api";
import { count, span } from "../lib/format";
import { useLoad } from "../lib/load";
import { Empty } from "../ui";
import { Heading, Loaded, Table } from "./parts";

type Build = Schemas["Build"];

const tones = { current: "good", rolling: "warn", stalled: "bad" };

/** Builds shows how far each build has been rolled out. */
export function Builds() {
  const builds = useLoad((signal) => ok(api.GET("/v1/builds", { signal })), [], { every: 3000 });
  return (
    <>
      <Heading title="Builds" />
      <Loaded from={builds}>
        {({ items }) =>
          items.length ? (
            items.map((build) => <Rollout key={build.name} build={build} />)
          ) : (
            <Empty title="No builds yet">
              Add one with <code>worldtree apply -f worlds.yaml</code>.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Rollout({ build }: { build: Build }) {
  const total = build.revisions.reduce((sum, r) => sum + r.instances, 0);
  const newest = build.revisions.find((r) => r.build === build.name && r.revision === build.revision)?.instances ?? 0;
  return (
    <section class="card stack" aria-label={build.name}>
      <div class="line">
        <h2>{build.name}</h2>
        <span class={`badge ui-state ${build.state === "current" && !build.proven ? "" : tones[build.state]}`}>{build.state}</span>
        <span class="muted">
          Revision {build.revision}
          {build.version && `, version ${build.version}`}
        </span>
      </div>
      <p>{summary(build)}</p>
      {build.failure && <pre class="log bad">{build.failure}</pre>}
      {total > 0 && build.state !== "current" && (
        <label class="stack muted">
          {newest.toLocaleString()} of {count(total, "instance")} on revision {build.revision}
          <progress value={newest} max={total} />
        </label>
      )}
      <Table label={`Revisions of ${build.name}`} columns={["Revision", "Version", "Instances", "Players"]}>
        {build.revisions.map((r) => (
          <tr key={`${r.build}/${r.revision}`}>
            <td>
              {r.build !== build.name && `${r.build} `}
              {r.revision} {r.serving && <span class="badge">serving</span>}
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

function summary({ state, revision, serving_revision, proven, deadline_in }: Build): string {
  if (state === "stalled") return `Revision ${revision} does not start, so revision ${serving_revision} serves. Apply a corrected file, or the same one to try again.`;
  if (state === "current") return proven ? "Nothing runs but the newest revision." : "No instance of the newest revision has been ready yet.";
  const older = deadline_in === undefined ? "Older instances go once they are empty." : `Older instances are drained in ${span(deadline_in)}.`;
  return proven ? older : `Revision ${revision} has not been ready yet. ${older}`;
}
