import { useState } from "react";
import { type Named, objectsIn, type Schema, typeName } from "./description";

/** Text in which backticks mark code. */
export function Prose({ text }: { text?: string }) {
  if (!text) return null;
  const parts = text.split(/`+/).map((part, at) => ({ part, at }));
  return (
    <p className="muted">{parts.map(({ part, at }) => (at % 2 ? <code key={at}>{part}</code> : part))}</p>
  );
}

type Props = { schema: Schema; named: Named; sent?: boolean };

/** An object's fields. In one that is `sent`, they say whether they are required. */
export function Shape({ schema, named, sent }: Props) {
  return objectsIn(schema, named).map(({ description, properties = {}, required }) => (
    <div key={Object.keys(properties).join()} className="shape">
      <Prose text={description} />
      {Object.entries(properties).map(([name, field]) => (
        <Member
          key={name}
          name={name}
          note={sent && required?.includes(name) ? "required" : undefined}
          schema={field}
          named={named}
          sent={sent}
        />
      ))}
    </div>
  ));
}

export function Member({ name, note, ...shape }: Props & { name: string; note?: string }) {
  const { schema, named } = shape;
  // Drawn only when opened, since a type may hold itself.
  const [open, setOpen] = useState(name === "items" || Boolean(note));
  const notes = [
    note,
    schema.default != null && `default ${JSON.stringify(schema.default)}`,
    schema.minimum !== undefined && `from ${schema.minimum.toLocaleString()}`,
    schema.maximum !== undefined && `up to ${schema.maximum.toLocaleString()}`,
    schema.description,
  ];
  const line = (
    <>
      <code className="member-name">{name}</code>
      <code className="muted">{typeName(schema, named)}</code>
      <span className="faint">{notes.filter(Boolean).join(", ")}</span>
    </>
  );
  if (objectsIn(schema, named).length === 0) return <div className="member">{line}</div>;
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="member">{line}</summary>
      {open && <Shape {...shape} />}
    </details>
  );
}
