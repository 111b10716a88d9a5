/** What an attempt stored, and what its templates gave. */

import { api, type Schemas } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { Pager, usePaging } from "../../components/Layout";
import { Grid, Metadata } from "../../components/Metadata";
import { count, formatSize } from "../../lib/amounts";
import { type Task, usePolling, useRun } from "./run";

export function Values({ task }: { task: Task }) {
  const paging = usePaging(20);
  const { limit, offset } = paging;
  const params = { path: { id: useRun().id }, query: { task: task.label, limit, offset } };
  return (
    <Await query={api.useQuery("get", "/api/runs/{id}/values", { params }, usePolling(task))}>
      {({ items, total }) => (
        <>
          <div className="fill padded stack">
            {items.map((value) => (
              <Value key={`${value.name}\n${value.part}`} value={value} />
            ))}
            {!total && (
              <Empty title="It has stored no value">What a task returns or pushes is shown here.</Empty>
            )}
          </div>
          <Pager paging={paging} total={total} />
        </>
      )}
    </Await>
  );
}

function Value({ value: { name, part, type, size, json, text, table } }: { value: Schemas["TaskValue"] }) {
  const [rows = 0, columns = 0] = table?.shape ?? [];
  const isCut = table && (table.rows.length < rows || table.columns.length < columns);
  const facts = [type, table && `${count(rows, "row")} × ${count(columns, "column")}`, formatSize(size)];
  const shown = json === null ? text : indented(json);
  return (
    <section className="run-value">
      <div className="row">
        <h3>{part ? `${name}[${part}]` : name}</h3>
        <span className="muted">{facts.filter(Boolean).join(" · ")}</span>
        {isCut && (
          <span className="faint">
            showing the first {table.rows.length} × {table.columns.length}
          </span>
        )}
      </div>
      {table && <Grid {...table} />}
      {shown && <pre className="run-block">{shown}</pre>}
    </section>
  );
}

/** Without parsing it, which would round large integers and reorder keys that are numbers. */
function indented(json: string): string {
  let depth = 0;
  const line = (change: number) => {
    depth += change;
    return `\n${"  ".repeat(Math.min(depth, 20))}`;
  };
  return json.replace(/"(?:[^"\\]|\\.)*"|\[\]|\{\}|[[\]{},:] ?/g, (token) => {
    if (token.startsWith('"')) return JSON.stringify(JSON.parse(token));
    const mark = token.trim();
    if (mark === "[" || mark === "{") return mark + line(1);
    if (mark === "]" || mark === "}") return line(-1) + mark;
    return mark === "," ? `,${line(0)}` : mark === ":" ? ": " : mark;
  });
}

export function Rendered({ task, attempt }: { task: Task; attempt: number }) {
  const params = {
    path: { id: useRun().id },
    query: { task: task.label, attempt, kind: ["rendered" as const] },
  };
  return (
    <Await query={api.useQuery("get", "/api/runs/{id}/events", { params }, usePolling(task))}>
      {({ items }) => (
        <div className="fill padded run-rendered">
          <Metadata entries={Object.assign({}, ...items.map((event) => event.metadata))} />
          {!items.length && (
            <Empty title="It has rendered no field">
              Fields that hold a template are shown here, as filled in.
            </Empty>
          )}
        </div>
      )}
    </Await>
  );
}
