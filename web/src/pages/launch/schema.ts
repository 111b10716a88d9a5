/** What a form needs to know of a JSON Schema. A param's schema is the user's, and may be anything. */

export type Schema = {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  additionalProperties?: boolean | Schema;
  required?: string[];
  items?: Schema;
  format?: string;
  maxProperties?: number;
  writeOnly?: boolean;
  "x-order"?: string[];
  /** It has a default, which is not shown since it may hold a secret. */
  "x-hidden-default"?: boolean;
  /** Other entries are accepted, but have no effect. */
  "x-only-known"?: boolean;
};

export type Kind = "string" | "number" | "boolean" | "enum" | "array" | "object" | "selector" | "any";

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export const schemaOf = (given: unknown): Schema => (isMapping(given) ? given : {});

export function fieldsOf(schema: Schema): [string, Schema][] {
  const fields = new Map(Object.entries(schemaOf(schema.properties)));
  const order = Array.isArray(schema["x-order"]) ? schema["x-order"].filter((name) => fields.has(name)) : [];
  return [...new Set([...order, ...fields.keys()])].map((name) => [name, schemaOf(fields.get(name))]);
}

export const requires = (schema: Schema, name: string) =>
  Array.isArray(schema.required) && schema.required.includes(name);

/** A schema without its alternatives of null and of `{env: NAME}`. */
export type Plain = Schema & { kind: Kind; nullable: boolean; fromEnv: boolean };

export function plain(schema: Schema): Plain {
  if (Array.isArray(schema.anyOf)) {
    const { anyOf, ...outer } = schema;
    const choices = anyOf.map(schemaOf);
    const fromEnv = choices.length === 2 && choices[1]?.properties?.env !== undefined;
    const rest = fromEnv ? choices.slice(0, 1) : choices.filter((one) => one.type !== "null");
    const inner = plain({ ...(rest.length === 1 ? rest[0] : {}), ...outer });
    const nullable = inner.nullable || choices.some((one) => one.type === "null");
    return { ...inner, nullable, fromEnv: fromEnv || inner.fromEnv };
  }
  const types = [schema.type ?? []].flat();
  const [type, ...others] = types.filter((one) => one !== "null");
  const kind = Array.isArray(schema.enum) ? "enum" : others.length ? "any" : kindOf(schema, type);
  const nullable = types.includes("null") || (kind === "enum" && !!schema.enum?.includes(null));
  return { ...schema, kind, nullable, fromEnv: false };
}

function kindOf(schema: Schema, type: string | undefined): Kind {
  // A param that is only a default, such as `{"retries": 3}`, is most likely wanted in the same type.
  const name = type ?? typeOf(schema.default);
  if (name === "object") return schema.maxProperties === 1 && schema.properties ? "selector" : "object";
  if (name === "integer" || name === "number") return "number";
  if (name === "boolean") return "boolean";
  if (name === "string" || (schema.writeOnly && !type)) return "string";
  return name === "array" ? "array" : "any";
}

function typeOf(value: unknown): string {
  if (typeof value !== "object") return typeof value;
  return Array.isArray(value) ? "array" : isMapping(value) ? "object" : "any";
}

/** What to start from: the defaults, and null for what must be given. Undefined leaves the entry out. */
export function scaffold(given: Schema, required: boolean): unknown {
  const schema = plain(given);
  if (schema["x-hidden-default"] && !required) return undefined;
  if (schema.default !== undefined) return schema.default;
  if (schema.kind === "object") {
    const entries = fieldsOf(schema)
      .map(([name, inner]) => [name, scaffold(inner, requires(schema, name))] as const)
      .filter(([, value]) => value !== undefined);
    // To give a part of an optional section would make its required entries due.
    const wanted = required || (entries.length > 0 && !schema.required?.length);
    return wanted && !(schema.nullable && !required) ? Object.fromEntries(entries) : undefined;
  }
  // Where null would be accepted, it would pass for an answer.
  const typed = schema.type !== undefined || schema.kind === "enum";
  return required && typed && !schema.nullable ? null : undefined;
}

/** The value of an entry that has just been added. */
export function fresh(given: Schema): unknown {
  const schema = plain(given);
  const empty = { string: "", boolean: false, array: [] }[schema.kind as string];
  return scaffold(given, true) ?? empty ?? null;
}
