/** A config as a form. What the schema does not name is shown too, so that nothing is launched unseen. */

import { type ReactNode, useId, useState } from "react";
import { Icon } from "../../components/Icon";
import { type Key, valueAt } from "./document";
import { type Draft, type Finding, same } from "./draft";
import { Input } from "./Inputs";
import { fieldsOf, fresh, isMapping, type Plain, plain, requires, type Schema, schemaOf } from "./schema";

type Props = {
  draft: Draft;
  at: Key;
  schema: Schema;
  required?: boolean;
  removable?: boolean;
  folded?: boolean;
};
type Inner = { draft: Draft; at: Key; schema: Plain };

const MOST_OPEN = 30;
const SECRET = /passw(or)?d|passphrase|secret|token|(api|access|private)[-_]?key|credential/i;

export const Form = ({ draft }: { draft: Draft }) => (
  <div className="config-form">
    <Members draft={draft} at={[]} schema={plain(draft.schema)} />
  </div>
);

function Entry(props: Props) {
  const { draft, at } = props;
  const value = valueAt(draft.values, at);
  const schema = plain(props.schema);
  const fits =
    schema.kind === "array"
      ? value == null || Array.isArray(value)
      : (schema.kind === "object" || schema.kind === "selector") && (value == null || isMapping(value));
  return fits ? <Group {...props} schema={schema} /> : <Single {...props} schema={schema} />;
}

function nameOf(at: Key, schema: Schema): string {
  const last = at.at(-1);
  return typeof last === "number" ? `${at.at(-2)}[${last}]` : String(schema.title ?? last);
}

function Single({ draft, at, schema, required = false, removable }: Props & Inner) {
  const id = useId();
  const value = valueAt(draft.values, at);
  const findings = draft.findings.filter((one) => same(at, one.key?.slice(0, at.length) ?? null));
  const variable = schema.fromEnv && isMapping(value) && typeof value.env === "string" ? value.env : null;
  const control = {
    id,
    "aria-invalid": findings.some((one) => !one.due),
    "aria-required": required,
    "aria-describedby": `${id}-notes`,
  };
  return (
    <div className="config-entry">
      <div className="config-name">
        <label htmlFor={id}>{nameOf(at, schema)}</label>
        {required && <small>required</small>}
      </div>
      <div className="row">
        {variable === null ? (
          <Input schema={schema} value={value} onChange={(next) => draft.set(at, next)} control={control} />
        ) : (
          <input
            {...control}
            className="mono"
            placeholder="The variable's name"
            value={variable}
            onChange={(event) => draft.set([...at, "env"], event.target.value)}
          />
        )}
      </div>
      <Actions {...{ draft, at, schema, required, removable }}>
        {schema.fromEnv && (
          <button
            type="button"
            className="quiet small"
            title="Read it from an environment variable of the server"
            aria-pressed={variable !== null}
            onClick={() => draft.set(at, variable === null ? { env: "" } : fresh(schema))}
          >
            env
          </button>
        )}
      </Actions>
      <Notes id={`${id}-notes`} schema={schema} findings={findings} value={value} />
    </div>
  );
}

function Actions({
  draft,
  at,
  schema,
  required,
  removable,
  children,
}: Props & Inner & { children?: ReactNode }) {
  const value = valueAt(draft.values, at);
  const label = `${removable ? "Remove" : "Leave out"} ${nameOf(at, schema)}`;
  return (
    <div className="config-actions">
      {children}
      {schema.nullable && (
        <button
          type="button"
          className="quiet small"
          aria-pressed={value === null}
          onClick={() =>
            draft.set(at, value === null ? (fresh({ ...schema, default: undefined }) ?? undefined) : null)
          }
        >
          null
        </button>
      )}
      <button
        type="button"
        className="quiet small"
        title={label}
        aria-label={label}
        style={{ visibility: required || value === undefined ? "hidden" : undefined }}
        onClick={() => draft.set(at, undefined)}
      >
        <Icon name="close" />
      </button>
    </div>
  );
}

function Notes(props: { id?: string; schema: Schema; findings: Finding[]; value: unknown }) {
  const { id, schema, findings, value } = props;
  return (
    <div className="config-notes" id={id}>
      {typeof schema.description === "string" && <p className="muted">{schema.description}</p>}
      {findings.map((one) => (
        <p key={one.message} className={one.due ? "due" : "wrong"}>
          {one.due && value == null ? "Needs a value." : one.message}
        </p>
      ))}
    </div>
  );
}

function Group(props: Props & Inner) {
  const { draft, at, schema, required, folded } = props;
  const value = valueAt(draft.values, at);
  const [open, setOpen] = useState(!folded && (value !== undefined || !!required || at.length > 1));
  const inside = draft.findings.filter((one) => same(at, one.key?.slice(0, at.length) ?? null));
  if (!open && inside.length > 0 && !folded) setOpen(true);
  const Body = schema.kind === "array" ? Items : schema.kind === "selector" ? Selector : Members;
  const name = nameOf(at, schema);
  return (
    <fieldset className="config-group" aria-label={name}>
      <div className="row">
        <button
          type="button"
          className="quiet small fold"
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          <Icon name={open ? "down" : "right"} />
          {name}
        </button>
        {!open && inside.length > 0 && <small className="due">Needs attention</small>}
        <Actions {...props} />
      </div>
      {open && (
        <div className="config-inside">
          <Notes schema={schema} findings={inside.filter((one) => same(at, one.key))} value={value} />
          {schema["x-hidden-default"] && (
            <p className="muted">
              The file sets this, with a secret. Whatever you give here replaces all of that.
            </p>
          )}
          <Body draft={draft} at={at} schema={schema} />
        </div>
      )}
    </fieldset>
  );
}

function Members({ draft, at, schema }: Inner) {
  const value = valueAt(draft.values, at);
  const fields = fieldsOf(schema).filter(
    ([name, inner]) => !isBare(inner) || valueAt(value, [name]) !== undefined,
  );
  const known = new Set(fields.map(([name]) => name));
  const others = Object.keys(isMapping(value) ? value : {}).filter((name) => !known.has(name));
  const other = schemaOf(schema.additionalProperties);
  const open = schema.additionalProperties !== false && !schema["x-only-known"];
  return (
    <>
      {fields.map(([name, inner], position) => (
        <Entry
          key={name}
          draft={draft}
          at={[...at, name]}
          schema={inner}
          required={requires(schema, name)}
          folded={position >= MOST_OPEN}
        />
      ))}
      {others.map((name) => (
        <Entry
          key={name}
          draft={draft}
          at={[...at, name]}
          schema={{ writeOnly: SECRET.test(name), ...other }}
          removable
        />
      ))}
      {open && (
        <NewName
          taken={(name) => known.has(name) || others.includes(name)}
          onAdd={(name) => draft.set([...at, name], fresh(other))}
        />
      )}
    </>
  );
}

/** A section in which there is nothing to set, such as the `inputs` of most jobs. */
const isBare = (schema: Schema) =>
  schema.type === "object" &&
  (schema.additionalProperties === false || !!schema["x-only-known"]) &&
  fieldsOf(schema).length === 0;

function NewName({ taken, onAdd }: { taken: (name: string) => boolean; onAdd: (name: string) => void }) {
  const [name, setName] = useState("");
  const usable = name !== "" && !taken(name);
  const add = () => {
    if (usable) onAdd(name);
    setName(usable ? "" : name);
  };
  return (
    <div className="config-entry">
      <input
        aria-label="Name of a new entry"
        placeholder="New entry"
        value={name}
        onChange={(event) => setName(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && add()}
      />
      <div>
        <button type="button" disabled={!usable} onClick={add}>
          Add
        </button>
      </div>
    </div>
  );
}

function Items({ draft, at, schema }: Inner) {
  const items = (valueAt(draft.values, at) ?? []) as unknown[];
  const item = { writeOnly: schema.writeOnly, ...schemaOf(schema.items) };
  const add = () =>
    items.length ? draft.set([...at, items.length], fresh(item)) : draft.set(at, [fresh(item)]);
  return (
    <>
      {[...items.keys()].map((index) => (
        <Entry key={index} draft={draft} at={[...at, index]} schema={item} removable />
      ))}
      <div>
        <button type="button" className="small" onClick={add}>
          Add to {nameOf(at, schema)}
        </button>
      </div>
    </>
  );
}

function Selector({ draft, at, schema }: Inner) {
  const id = useId();
  const choices = new Map(fieldsOf(schema));
  const given = Object.keys(valueAt(draft.values, at) ?? {});
  const choose = (name: string) => draft.set(at, { [name]: fresh(choices.get(name) ?? {}) });
  return (
    <>
      <div className="config-entry">
        <label className="config-name" htmlFor={id}>
          One of
        </label>
        <select id={id} value={given[0] ?? ""} onChange={(event) => choose(event.target.value)}>
          {!choices.has(given[0] ?? "") && <option>{given[0]}</option>}
          {[...choices.keys()].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </div>
      {given
        .filter((name) => given.length > 1 || !isBare(choices.get(name) ?? {}))
        .map((name) => (
          <Entry
            key={name}
            draft={draft}
            at={[...at, name]}
            schema={choices.get(name) ?? {}}
            required={given.length === 1}
          />
        ))}
    </>
  );
}
