/** Reads as much of OpenAPI as the server writes. */

export type Schema = {
  $ref?: string;
  type?: string;
  format?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  patternProperties?: Record<string, Schema>;
};
type Content = Record<string, { schema?: Schema }>;
type Parameter = { name: string; in: string; required?: boolean; schema: Schema };
type Operation = {
  operationId: string;
  summary: string;
  description?: string;
  tags?: string[];
  parameters?: Parameter[];
  requestBody?: { content: Content };
  responses: Record<string, { description: string; content?: Content }>;
  "x-role"?: string;
  "x-scope"?: string;
};
export type Route = Operation & { method: string; path: string };
export type Named = Record<string, Schema>;
export type Description = {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Named };
};

export const routesOf = ({ paths }: Description): Route[] =>
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      path,
      method: method.toUpperCase(),
    })),
  );

export const bodyOf = (route: Route) => route.requestBody?.content["application/json"]?.schema;

const resolve = (schema: Schema, named: Named): Schema =>
  named[schema.$ref?.split("/").pop() ?? ""] ?? schema;

/** What each entry is, in an object whose keys are the caller's own. */
function entryOf({ additionalProperties: more, patternProperties }: Schema): Schema | undefined {
  return Object.values(patternProperties ?? {})[0] ?? (typeof more === "object" ? more : undefined);
}

export function typeName(given: Schema, named: Named): string {
  const schema = resolve(given, named);
  const choices = schema.enum ?? ("const" in schema ? [schema.const] : null);
  const entry = entryOf(schema);
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  if (schema.anyOf) return [...new Set(schema.anyOf.map((one) => typeName(one, named)))].join(" | ");
  if (schema.items) return `list of ${typeName(schema.items, named)}`;
  if (entry) return `${typeName(entry, named)} by name`;
  return schema.format === "date-time" ? "time" : (schema.type ?? "any");
}

/** The objects with fields of their own that a value is, or holds. */
export function objectsIn(given: Schema, named: Named): Schema[] {
  const schema = resolve(given, named);
  if (schema.properties) return [schema];
  return (schema.anyOf ?? [schema.items ?? entryOf(schema)]).flatMap((one) =>
    one ? objectsIn(one, named) : [],
  );
}

/** The least that has the right shape, with capitals for the reader to replace. */
function example(given: Schema, named: Named, name: string): unknown {
  const schema = resolve(given, named);
  const { anyOf, items, properties, required = [], minimum = 1 } = schema;
  const entry = entryOf(schema);
  if (anyOf?.[0]) return example(anyOf[0], named, name);
  if (schema.enum) return schema.enum[0];
  if (items) return [example(items, named, name)];
  if (properties)
    return Object.fromEntries(required.map((key) => [key, example(properties[key] ?? {}, named, key)]));
  if (entry) return { NAME: example(entry, named, "value") };
  if (schema.format === "date-time") return "2024-03-05T06:00Z";
  if (schema.type === "integer" || schema.type === "number") return Math.max(minimum, 1);
  return schema.type === "boolean" ? true : schema.type === "object" ? {} : name.toUpperCase();
}

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(route: Route, named: Named): string {
  const asked = (route.parameters ?? []).filter((one) => one.in === "query" && one.required);
  const query = asked.map(({ name }) => `${name}=${name.toUpperCase()}`).join("&");
  const path = route.path.replace(/\{(\w+)\}/g, (_, name) => name.toUpperCase());
  const [body, changes] = [bodyOf(route), route.method !== "GET"];
  return [
    `curl ${changes ? `-X ${route.method} ` : ""}${quoted(location.origin + path + (query && `?${query}`))}`,
    route["x-role"] === "anyone"
      ? changes && "-H 'X-Requested-With: cauce'"
      : '-H "Authorization: Bearer $CAUCE_TOKEN"',
    body && `-H 'Content-Type: application/json' -d ${quoted(JSON.stringify(example(body, named, "body")))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}
