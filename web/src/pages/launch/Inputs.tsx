/** The controls for an entry that holds one value. */

import { useState } from "react";
import { Numeral, read, unquoted, writeInline } from "./document";
import { MASK } from "./draft";
import type { Plain } from "./schema";

type Control = {
  id: string;
  "aria-invalid": boolean;
  "aria-required": boolean;
  "aria-describedby": string;
};

type Props = { schema: Plain; value: unknown; onChange: (value: unknown) => void; control: Control };

export function Input(props: Props) {
  const { schema, value, onChange, control } = props;
  if (schema.kind === "enum") return <Choose {...props} choices={schema.enum ?? []} />;
  if (schema.kind === "boolean") {
    // A switch has no position for "not given".
    if (typeof value !== "boolean") return <Choose {...props} choices={[true, false]} />;
    return <input {...control} type="checkbox" checked={value} onChange={() => onChange(!value)} />;
  }
  if (schema.kind === "string" && (value == null || typeof value !== "object" || value instanceof Numeral)) {
    return <Text {...props} />;
  }
  return <Typed {...props} />;
}

function placeholder(schema: Plain, value: unknown): string {
  if (value === null && schema.nullable) return "null";
  if (value !== undefined) return "";
  if (schema["x-hidden-default"]) return "As set in the file";
  return schema.default === undefined ? "" : writeInline(schema.default);
}

function Choose({ schema, value, onChange, control, choices }: Props & { choices: unknown[] }) {
  const index = value === undefined ? -1 : choices.map(writeInline).indexOf(writeInline(value));
  return (
    <select {...control} value={index} onChange={(event) => onChange(choices[Number(event.target.value)])}>
      {index < 0 && (
        <option value={-1}>{value == null ? placeholder(schema, value) : writeInline(value)}</option>
      )}
      {choices.map((choice, position) => (
        <option key={writeInline(choice)} value={position}>
          {typeof choice === "string" ? choice : writeInline(choice)}
        </option>
      ))}
    </select>
  );
}

function Text({ schema, value, onChange, control }: Props) {
  const text = value == null || value === MASK ? "" : String(value);
  // Once it has had several lines it stays a box, or it would lose the focus.
  const [lines, setLines] = useState(schema.format === "multiline");
  if (!lines && text.includes("\n")) setLines(true);
  const shared = {
    ...control,
    value: text,
    placeholder: placeholder(schema, value),
    spellCheck: false,
    onChange: ({ target }: { target: { value: string } }) =>
      onChange(target.value || (control["aria-required"] ? null : "")),
  };
  if (schema.writeOnly || value === MASK)
    return <input {...shared} type="password" autoComplete="new-password" />;
  return lines ? <textarea {...shared} rows={4} /> : <input {...shared} autoComplete="off" />;
}

/** A number, or any value as one line of YAML. What is half typed, such as `[1,`, stays as it is typed. */
function Typed({ schema, value, onChange, control }: Props) {
  const shown = (one: unknown) => (one == null ? "" : writeInline(one));
  const [typed, setTyped] = useState({ text: "", means: "" });
  const change = (text: string) => {
    const parsed = schema.kind === "number" ? unquoted(text.trim()) : read(text);
    const blank = control["aria-required"] && schema.kind !== "any" ? null : undefined;
    const next = text.trim() ? (parsed === undefined ? text : parsed) : blank;
    setTyped({ text, means: shown(next) });
    onChange(next);
  };
  return (
    <input
      {...control}
      className="mono"
      type={schema.writeOnly && schema.kind !== "number" ? "password" : "text"}
      autoComplete="off"
      spellCheck={false}
      placeholder={placeholder(schema, value)}
      value={typed.means === shown(value) ? typed.text : shown(value)}
      onChange={(event) => change(event.target.value)}
    />
  );
}
