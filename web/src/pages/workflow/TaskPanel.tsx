import type { ReactNode } from "react";
import { Link } from "wouter";
import type { State } from "../../api/client";
import { Facts, SidePanel } from "../../components/SidePanel";
import { StateBadge } from "../../components/State";
import { runUrl } from "../../lib/address";
import { lazy } from "../../lib/lazy";
import { formatDuration } from "../../lib/time";
import { baseName, type Column, cellOf, type Graph, type Task, tabUrl } from "./data";
import type { Port } from "./drawing";

const Markdown = lazy(() => import("../../components/Markdown"));

type Props = {
  id: string;
  graph: Graph;
  task: Task;
  run?: Column | null;
  onClose: () => void;
  children?: ReactNode;
};

const listed = (ports?: Port[]) =>
  ports?.map(({ name, type }) => (
    <div key={name} className="mono">
      {name} <span className="faint">{type}</span>
    </div>
  ));

export function TaskPanel({ id, graph, task, run, onClose, children }: Props) {
  const cell = cellOf(run?.tasks, task.id);
  const file = task.file ?? graph.file;
  const facts: Record<string, ReactNode> = {
    Name: task.title,
    Kind: [task.kind, task.role].filter(Boolean).join(", "),
    Took: cell?.seconds != null && (
      <Link href={tabUrl(id, "durations", { tasks: task.id })}>{formatDuration(cell.seconds * 1000)}</Link>
    ),
    "Trigger rule": (task.rule ?? "all_success").replaceAll("_", " "),
    Retries: String(task.retries ?? 0),
    Timeout: task.timeout && formatDuration(task.timeout * 1000),
    Pool: task.pool ?? <span className="faint">None</span>,
    Mapped: task.mapped && (task.copies ? `${task.copies} copies` : "Its copies are counted in each run"),
    Config: task.takes_config && "It takes some",
    Inputs: listed(task.inputs),
    Outputs: listed(task.outputs),
    "Defined at": task.line && (
      <Link
        className="mono"
        title={file}
        href={tabUrl(id, "code", { version: graph.version, file, line: String(task.line) })}
      >
        {baseName(file)}:{task.line}
      </Link>
    ),
  };
  return (
    <SidePanel label="Task" title={task.id} onClose={onClose}>
      {run &&
        Object.entries(cell?.labels ?? {}).map(([state, label]) => (
          <div key={state} className="row">
            <StateBadge state={state as State} />
            {label !== task.id && <span className="muted number">× {cell?.counts[state]}</span>}
            <Link className="push clip" href={runUrl(run.run_id, label)}>
              {label === task.id ? "Open its attempt" : `Open ${label.slice(task.id.length)}`}
            </Link>
          </div>
        ))}
      <Facts facts={facts} />
      {children}
      {task.doc && <Markdown text={task.doc} />}
    </SidePanel>
  );
}
