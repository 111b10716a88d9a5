import { Link } from "wouter";
import type { Schemas } from "../api/client";
import { runUrl } from "../lib/address";
import { Time } from "./Time";
import "./metadata.css";

type Entry = Schemas["Metadata"];
type Records = Record<string, unknown>[];

const MOST_ROWS = 100;

const asText = (value: unknown, indent = 0) =>
  typeof value === "string" ? value : JSON.stringify(value, null, indent);

export function Metadata({ entries }: { entries: Record<string, Entry> }) {
  if (!Object.keys(entries).length) return null;
  return (
    <dl className="metadata">
      {Object.entries(entries).map(([name, entry]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Shown {...entry} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Masking may have changed a value's type, and whatever does not fit its kind is shown as text. */
function Shown({ kind, value }: Entry) {
  if (typeof value === "string" && kind === "url" && /^https?:\/\//i.test(value)) {
    return (
      <a href={value} target="_blank" rel="noreferrer">
        {value}
      </a>
    );
  }
  if (typeof value === "string" && kind === "dagster_run")
    return <Link href={runUrl(encodeURIComponent(value))}>{value}</Link>;
  if (typeof value === "number" && kind === "timestamp" && value >= 0 && value < 2.5e11) {
    return <Time at={new Date(value * 1000).toISOString()} precision="second" />;
  }
  if (typeof value === "number") return <span className="number">{value}</span>;
  const parts = value as { records?: Records; columns?: Records } | null;
  const records = kind === "table" ? parts?.records : kind === "table_schema" ? parts?.columns : undefined;
  if (!Array.isArray(records)) return <pre>{asText(value, 2)}</pre>;
  const rows = records.slice(0, MOST_ROWS);
  const columns =
    kind === "table" ? [...new Set(rows.flatMap(Object.keys))] : ["name", "type", "description"];
  return (
    <>
      <Grid
        columns={columns}
        rows={rows.map((row) => columns.map((name) => (row[name] == null ? null : asText(row[name]))))}
      />
      {records.length > rows.length && (
        <span className="faint">
          The first {MOST_ROWS} of {records.length.toLocaleString()} rows
        </span>
      )}
    </>
  );
}

type GridProps = { columns: string[]; rows: (string | null)[][]; types?: string[]; index?: string[] | null };

// biome-ignore-start lint/suspicious/noArrayIndexKey: names may repeat, and nothing here moves.
export function Grid({ columns, rows, types, index }: GridProps) {
  return (
    <div className="card metadata-grid">
      <table>
        <thead>
          <tr>
            {index && <th aria-label="Index" />}
            {columns.map((name, at) => (
              <th key={at}>
                {name} {types && <small>{types[at]}</small>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, number) => (
            <tr key={number}>
              {index && <th scope="row">{index[number]}</th>}
              {row.map((cell, at) => (
                <td key={at}>{cell ?? <i className="faint">null</i>}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
// biome-ignore-end lint/suspicious/noArrayIndexKey: as above.
