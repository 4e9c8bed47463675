import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Copy, Icon } from "../ui";
import { type Body, curl, objectOf, type Route, type Schema, type Spec, typeOf } from "./openapi";

/** Text in which `backticks` mark code. */
function Prose({ text }: { text: string | undefined }) {
  return text ? <p>{text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</p> : null;
}

function rulesOf(schema: Schema): string {
  const rules = [
    schema.enum && `One of ${schema.enum.map((value) => `\`${String(value)}\``).join(", ")}.`,
    schema.minimum !== undefined && `At least ${schema.minimum}.`,
    schema.maximum !== undefined && `At most ${schema.maximum}.`,
    schema.maxLength !== undefined && `At most ${schema.maxLength} characters.`,
    schema.default !== undefined && `The default is \`${JSON.stringify(schema.default)}\`.`,
  ];
  return rules.filter(Boolean).join(" ");
}

/** Renders its children only once opened, since a schema may contain itself. */
function Folded({ summary, children }: { summary: string; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="docs-folded" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}

interface RowProps {
  spec: Spec;
  name: string;
  schema: Schema;
  note: string;
  description?: string;
}

function Row({ spec, name, schema, note, description = schema.description }: RowProps) {
  return (
    <div class="docs-row">
      <dt>
        <code>{name}</code> <small class="muted">{[typeOf(schema), note].filter(Boolean).join(" · ")}</small>
      </dt>
      <dd>
        <Prose text={`${description ?? ""} ${rulesOf(schema)}`.trim()} />
      </dd>
      {objectOf(spec, schema).properties && (
        <dd class="docs-nested">
          <Folded summary={`Fields of ${name}`}>
            <Fields spec={spec} schema={schema} />
          </Folded>
        </dd>
      )}
    </div>
  );
}

function Fields({ spec, schema }: { spec: Spec; schema: Schema }) {
  const { properties = {}, required = [] } = objectOf(spec, schema);
  return (
    <dl>
      {Object.entries(properties).map(([name, field]) => (
        <Row key={name} spec={spec} name={name} schema={field} note={required.includes(name) ? "required" : ""} />
      ))}
    </dl>
  );
}

function Content({ spec, title, body }: { spec: Spec; title: string; body: Body }) {
  const [type, { schema }] = Object.entries(body.content ?? {})[0] ?? ["", {}];
  const about = [body.description, schema && typeOf(schema), type].filter(Boolean).join(" · ");
  return (
    <section>
      <h3>{title} <small class="muted">{about}</small></h3>
      {schema && <Fields spec={spec} schema={schema} />}
    </section>
  );
}

function Details({ spec, route }: { spec: Spec; route: Route }) {
  const { default: refusal, ...answers } = route.responses ?? {};
  const command = curl(spec, route);
  const socket = "101" in answers;
  return (
    <div class="stack docs-details">
      <div class="row">
        <div class="grow">
          <Prose text={route.description} />
        </div>
        <Copy text={new URL(`#${route.operationId}`, location.href).href} label="Copy link" />
        {!socket && <Copy text={command} label="Copy curl" />}
      </div>
      {!socket && <pre tabIndex={0}>{command}</pre>}
      {route.parameters && (
        <section>
          <h3>Parameters</h3>
          <dl>
            {route.parameters.map(({ name, schema = {}, description, required, in: where }) => (
              <Row key={name} {...{ spec, name, schema, description }}
                note={required ? where + " · required" : where} />
            ))}
          </dl>
        </section>
      )}
      {route.requestBody && <Content spec={spec} title="Request" body={route.requestBody} />}
      {Object.entries(answers).map(([status, body]) => (
        <Content key={status} spec={spec} title={`Response ${status}`} body={body} />
      ))}
      {refusal && (
        <Folded summary="If it is refused">
          <p class="docs-codes">
            {Object.entries(route["x-codes"] ?? {}).sort(([, a], [, b]) => a - b).map(([code, status]) => (
              <span key={code}>{status} <code>{code}</code></span>
            ))}
          </p>
          <Content spec={spec} title="Refusal" body={refusal} />
        </Folded>
      )}
    </div>
  );
}

/** One route, which opens when it is clicked or linked to. */
export function RouteView({ spec, route, linked }: { spec: Spec; route: Route; linked: boolean }) {
  const [open, setOpen] = useState(linked);
  useEffect(() => {
    if (linked) setOpen(true);
  }, [linked]);
  return (
    <details id={route.operationId} class="docs-route" open={open} onToggle={(e) => setOpen(e.currentTarget.open)}>
      <summary>
        <span class={`badge mono docs-${route.method.toLowerCase()}`}>{route.method}</span>
        <code>{route.path}</code>
        <span class="muted">{route.summary}</span>
        <Icon name="chevron" />
      </summary>
      {open && <Details spec={spec} route={route} />}
    </details>
  );
}
