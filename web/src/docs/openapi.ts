// The parts of OpenAPI 3.1 that the manager's document uses.
import { base, client } from "../lib/api";

export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
}

export interface Body {
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

interface Parameter {
  name: string;
  in: string;
  required?: boolean;
  description?: string;
  schema?: Schema;
}

interface Operation {
  operationId: string;
  summary?: string;
  description?: string;
  tags?: string[];
  security?: object[];
  parameters?: Parameter[];
  requestBody?: Body;
  responses?: Record<string, Body>;
  /** The status of each refusal that it may give, by code. */
  "x-codes"?: Record<string, number>;
}

export interface Spec {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export interface Route extends Operation {
  method: string;
  path: string;
  tag: string;
}

export async function fetchSpec(signal: AbortSignal): Promise<Spec> {
  const response = await client.fetch(new Request(`${base}/openapi.json`, { signal }));
  return (await response.json()) as Spec;
}

const methods = ["get", "post", "put", "patch", "delete"];
const firstTags = ["Proxies", "Joining", "Parties"];

/** Every route, with those that a game's client needs first. */
export function routesOf(spec: Spec): Route[] {
  const rank = ({ tag }: Route): number => (firstTags.includes(tag) ? firstTags.indexOf(tag) : firstTags.length);
  return Object.entries(spec.paths)
    .flatMap(([path, item]) =>
      methods.flatMap((method) => {
        const operation = item[method];
        if (!operation) return [];
        return { ...operation, path, method: method.toUpperCase(), tag: operation.tags?.[0] ?? "Other" };
      }),
    )
    .sort((a, b) => rank(a) - rank(b) || a.tag.localeCompare(b.tag));
}

/** The names of a schema's fields, at any depth. */
function fieldsOf(spec: Spec, schema: Schema = {}, seen = new Set<Schema>()): string[] {
  const object = objectOf(spec, schema);
  if (seen.has(object)) return [];
  seen.add(object);
  return Object.entries(object.properties ?? {}).flatMap(([name, field]) => [name, ...fieldsOf(spec, field, seen)]);
}

export function matches(spec: Spec, route: Route, query: string): boolean {
  const { method, path, tag, summary, description, parameters = [], requestBody, responses } = route;
  const answers = Object.entries(responses ?? {}).flatMap(([key, body]) => (key === "default" ? [] : body));
  const bodies = [requestBody, ...answers];
  const fields = bodies.flatMap((body) => Object.values(body?.content ?? {})).flatMap((c) => fieldsOf(spec, c.schema));
  const names = [...parameters.map((p) => p.name), ...fields, ...Object.keys(route["x-codes"] ?? {})];
  const text = [method, path, tag, summary, description, ...names].join(" ").toLowerCase();
  const words = query.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

const nameOf = (schema: Schema): string | undefined => schema.$ref?.split("/").at(-1);
const resolve = (spec: Spec, schema: Schema): Schema => spec.components.schemas[nameOf(schema) ?? ""] ?? schema;
const valuesOf = ({ additionalProperties: values }: Schema): Schema | undefined =>
  typeof values === "object" ? values : undefined;

/** The object that a schema describes, or of which it describes a list or a map. */
export function objectOf(spec: Spec, schema: Schema): Schema {
  const inner = schema.items ?? valuesOf(schema);
  return inner ? objectOf(spec, inner) : resolve(spec, schema);
}

export function typeOf(schema: Schema): string {
  const values = valuesOf(schema);
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (values) return `map of ${typeOf(values)}`;
  if (schema.format === "date-time") return "time";
  return nameOf(schema) ?? [schema.type ?? "any JSON"].flat().join(" or ");
}

/** The least that a schema accepts. */
function example(spec: Spec, reference: Schema): unknown {
  const schema = resolve(spec, reference);
  if (schema.enum) return schema.enum[0];
  if (schema.items) return [];
  if (schema.type === "string") return schema.format === "date-time" ? new Date().toISOString() : "…";
  if (schema.type === "integer" || schema.type === "number") return schema.minimum ?? 0;
  if (schema.type === "boolean") return false;
  return Object.fromEntries((schema.required ?? []).map((key) => [key, example(spec, schema.properties?.[key] ?? {})]));
}

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** A shell command that calls the route, with capitals for what the reader fills in. */
export function curl(spec: Spec, route: Route): string {
  const required = (route.parameters ?? []).filter((p) => p.in === "query" && p.required);
  const query = required.map((p, i) => `${i ? "&" : "?"}${p.name}=${p.name.toUpperCase()}`).join("");
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => name.toUpperCase());
  const lines = [`curl ${route.method === "GET" ? "" : `-X ${route.method} `}${quote(base + path + query)}`];
  if (route.security?.every((way) => Object.keys(way).length > 0)) lines.push('-H "Authorization: Bearer $TOKEN"');
  const json = route.requestBody?.content?.["application/json"]?.schema;
  if (json) lines.push(`-d ${quote(JSON.stringify(example(spec, json)))}`);
  else if (route.requestBody) lines.push("--data-binary @FILE");
  return lines.join(" \\\n  ");
}
