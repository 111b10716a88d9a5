import { useState } from "react";
import { Link } from "wouter";
import type { Schemas } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { StateIcon } from "../../components/State";
import { workflowUrl } from "../../lib/address";
import { type Select, type Task, useAttempts, useRun } from "./run";

type AttemptError = Schemas["AttemptError"];

/** Of the tasks that failed, it shows the selected one, or else the first. */
export function Failure({ failed, selected, select }: { failed: Task[]; selected?: Task; select: Select }) {
  const position = Math.max(selected ? failed.indexOf(selected) : 0, 0);
  const task = failed[position] as Task;
  const { unlisted } = useRun();
  const { data } = useAttempts(task);
  const error = data?.attempts.at(-1)?.error;
  const next = failed[(position + 1) % failed.length] as Task;
  return (
    <section className="notice danger run-failure" aria-label="Failure">
      <div>
        <h2 className="row">
          <StateIcon state="failed" />
          <span className="clip">{task.label} failed</span>
          {failed.length > 1 && (
            <button type="button" className="small quiet" onClick={() => select(next.label)}>
              {position + 1} of {(failed.length + (unlisted?.failed ?? 0)).toLocaleString()}: next
            </button>
          )}
          {error && <TraceButton error={error} />}
        </h2>
        {data && (
          <pre>
            {error?.message ??
              "It has no error: it was marked as failed, or failed before it could start. Its events say which."}
          </pre>
        )}
      </div>
      {error && <Place error={error} />}
    </section>
  );
}

export function TraceButton({ error }: { error: AttemptError }) {
  const [open, setOpen] = useState(false);
  if (!error.trace) return null;
  return (
    <>
      <button type="button" className="small" onClick={() => setOpen(true)}>
        Show the trace
      </button>
      {open && (
        <Dialog title="Trace" className="run-trace" onClose={() => setOpen(false)}>
          <form method="dialog" className="stack">
            <pre className="run-block">{error.trace}</pre>
            <footer>
              <button type="submit">Close</button>
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}

function Place({ error: { file, line, code, excerpt } }: { error: AttemptError }) {
  const { run, version } = useRun();
  if (file === null || line === null) return null;
  const { first_line: first, lines } = excerpt ?? { first_line: line, lines: code ? [code] : [] };
  const indent = Math.min(...lines.filter((text) => text.trim()).map((text) => text.search(/\S/)));
  const name = file.slice(file.lastIndexOf("/") + 1);
  const query = new URLSearchParams({ version, line: String(line), file });
  return (
    <figure className="card">
      <figcaption className="row mono">
        <Link href={`${workflowUrl(run.workflow, "code")}?${query}`}>
          {name}:{line}
        </Link>
        <span className="clip faint" title={file}>
          {file.slice(0, -name.length)}
        </span>
      </figcaption>
      <pre>
        {lines
          .map((text, at) => [first + at, text.slice(indent)] as const)
          .map(([number, text]) => {
            const Line = number === line ? "mark" : "span";
            return (
              <Line key={number} data-line={number}>
                {text}
              </Line>
            );
          })}
      </pre>
    </figure>
  );
}
