/** What is late, and what is next. */

import { useState } from "react";
import { Link } from "wouter";
import { api, type Schemas } from "../../api/client";
import { RefusalDialog } from "../../components/Feedback";
import { CatchUpDialog } from "../../components/PauseSwitch";
import { Time } from "../../components/Time";
import { runUrl, workflowUrl } from "../../lib/address";
import { useMay } from "../../lib/session";
import { Panel } from "./Panel";

const KINDS: Record<Schemas["Late"]["kind"], string> = {
  error: "cannot start runs",
  deadline: "missed a deadline",
  queue: "stuck in the queue",
  catch_up: "needs a decision",
  tick: "overdue",
};

export function Late({ late }: { late?: Schemas["Outlook"]["late"] }) {
  const may = useMay("operator");
  const [deciding, setDeciding] = useState<string | null>(null);
  return (
    <>
      <Panel title="Late" page={late} none="Nothing is late.">
        {({ kind, workflow, run_id, task, since, reason }, position) => (
          <li key={position}>
            <div className="row">
              <Link
                href={run_id ? runUrl(run_id, task) : workflowUrl(workflow, "schedule")}
                className="name clip"
              >
                {workflow}
              </Link>
              <span className="tag late">{KINDS[kind]}</span>
              {kind === "catch_up" && may && (
                <button type="button" className="small" onClick={() => setDeciding(workflow)}>
                  Decide…
                </button>
              )}
              <span className="muted push">
                <Time at={since} relative />
              </span>
            </div>
            <p className="said">
              {reason.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
            </p>
          </li>
        )}
      </Panel>
      {deciding !== null && <Decision id={deciding} onClose={() => setDeciding(null)} />}
    </>
  );
}

function Decision({ id, onClose }: { id: string; onClose: () => void }) {
  const { data, error } = api.useQuery("get", "/api/workflows/{id}", { params: { path: { id } } });
  const catchUp = data?.unconfirmed_catch_up;
  if (!catchUp) return <RefusalDialog title={`${id} cannot be read`} error={error} onClose={onClose} />;
  return <CatchUpDialog id={id} catchUp={catchUp} onClose={onClose} />;
}

export function Next({ next }: { next?: Schemas["Outlook"]["next"] }) {
  return (
    <Panel title="Next" page={next} none="No schedule that is switched on has a run to come.">
      {({ workflow, at }) => (
        <li key={workflow} className="row">
          <Link href={workflowUrl(workflow)} className="name clip">
            {workflow}
          </Link>
          <span className="muted push">
            <Time at={at} relative />
          </span>
        </li>
      )}
    </Panel>
  );
}
