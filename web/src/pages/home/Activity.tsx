/** What has failed, and what is running. */

import { Link } from "wouter";
import type { Schemas } from "../../api/client";
import { StateIcon } from "../../components/State";
import { Duration, Time } from "../../components/Time";
import { runUrl } from "../../lib/address";
import { Panel } from "./Panel";

export function Failed({ runs }: { runs: Schemas["Activity"]["failed"] }) {
  return (
    <Panel
      title="Failed"
      shown={5}
      page={runs}
      none="Nothing has failed in the last day."
      link={["All failed runs", "/runs?state=failed"]}
    >
      {({ run_id, workflow, cause, reason, recovered, ended_at }) => (
        <li key={workflow}>
          <div className="row">
            <StateIcon state="failed" />
            <Link href={runUrl(run_id, cause?.task)} className="name clip">
              {workflow}
            </Link>
            <span className="muted clip">{cause?.task}</span>
            {recovered && <span className="tag">has succeeded since</span>}
            <span className="muted push">
              <Time at={ended_at} relative />
            </span>
          </div>
          <p className="said">
            {cause?.message ?? reason ?? "No task recorded an error. One may have been marked as failed."}
          </p>
          {cause?.file && !recovered && (
            <code className="source clip" title={`${cause.file}:${cause.line}`}>
              <span className="faint">
                {cause.file.split("/").at(-1)}:{cause.line}
              </span>{" "}
              {cause.code}
            </code>
          )}
        </li>
      )}
    </Panel>
  );
}

export function Active({ runs }: { runs: Schemas["Activity"]["active"] }) {
  return (
    <Panel title="Running" page={runs} none="Nothing is running." link={["All runs", "/runs"]}>
      {({ run_id, workflow, state, started_at, ended_tasks, task_count }) => (
        <li key={run_id} className="row">
          <StateIcon state={state} />
          <Link href={runUrl(run_id)} className="name clip">
            {workflow}
          </Link>
          {state === "running" ? (
            <>
              <span className="muted number push" title="Tasks that have ended">
                {ended_tasks.toLocaleString()} of {task_count.toLocaleString()}
              </span>
              <span className="muted took">
                <Duration from={started_at} to={null} />
              </span>
            </>
          ) : (
            <span className="muted push">{state}</span>
          )}
        </li>
      )}
    </Panel>
  );
}
