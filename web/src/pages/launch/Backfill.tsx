import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useParams } from "wouter";
import { api, IDLE, LIVE, type Schemas, type State } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { Await, Empty, Refusal } from "../../components/Feedback";
import { PageHeader, Pager, usePaging } from "../../components/Layout";
import { isActive, STATES, StateBadge, StateIcon, stateName } from "../../components/State";
import { Duration, Time } from "../../components/Time";
import { assetUrl, runUrl, useParam, workflowUrl } from "../../lib/address";
import { useMay } from "../../lib/session";
import { RERUNS } from "./words";
import "./launch.css";

type Backfill = Schemas["Backfill"];

const pace = (backfill?: Backfill) =>
  backfill?.state === "running" || STATES.some((state) => isActive(state) && backfill?.runs[state])
    ? LIVE
    : IDLE;

export default function BackfillPage() {
  const id = Number(useParams().id);
  const query = api.useQuery(
    "get",
    "/api/backfills/{id}",
    { params: { path: { id } } },
    { refetchInterval: ({ state }) => pace(state.data) },
  );
  return (
    <Await query={query}>
      {(backfill) => (
        <>
          <PageHeader
            title={`Backfill ${id}`}
            trail={[
              ["Workflows", "/workflows"],
              [backfill.workflow, workflowUrl(backfill.workflow)],
            ]}
            actions={<Controls backfill={backfill} />}
          >
            <span className="tag" role="status" aria-label="State">
              {backfill.state}
            </span>
          </PageHeader>
          <Progress backfill={backfill} />
          <Runs backfill={backfill} />
        </>
      )}
    </Await>
  );
}

function Controls({ backfill }: { backfill: Backfill }) {
  const [asking, setAsking] = useState(false);
  const paused = backfill.state === "paused";
  const toggle = api.useMutation(
    "post",
    paused ? "/api/backfills/{id}/unpause" : "/api/backfills/{id}/pause",
  );
  const cancel = api.useMutation("post", "/api/backfills/{id}/cancel", { onSuccess: () => setAsking(false) });
  const request = { params: { path: { id: backfill.id } } };
  if (!useMay("operator") || backfill.ended_at) return null;
  return (
    <>
      <Refusal error={toggle.error} />
      <button type="button" onClick={() => toggle.mutate(request)}>
        {paused ? "Resume" : "Pause"}
      </button>
      <button type="button" className="danger" onClick={() => setAsking(true)}>
        Cancel
      </button>
      {asking && (
        <Dialog title={`Cancel backfill ${backfill.id}?`} onClose={() => setAsking(false)}>
          <div className="stack">
            <p>Its runs that have begun go on. Those that are queued are cancelled, and no more are made.</p>
            <Refusal error={cancel.error} />
            <footer>
              <button type="button" onClick={() => setAsking(false)}>
                Keep it
              </button>
              <button type="button" className="danger" onClick={() => cancel.mutate(request)}>
                Cancel the backfill
              </button>
            </footer>
          </div>
        </Dialog>
      )}
    </>
  );
}

function Progress({ backfill }: { backfill: Backfill }) {
  const [only, setOnly] = useParam("state");
  const { turnTo } = usePaging(100);
  const { intervals, reached, tasks } = backfill;
  const counts = STATES.map((state) => [state, backfill.runs[state] ?? 0] as const).filter(
    ([, count]) => count,
  );
  const kept = reached - counts.reduce((sum, [, count]) => sum + count, 0);
  const done = counts.reduce((sum, [state, count]) => sum - (isActive(state) ? count : 0), reached);
  return (
    <div className="backfill-progress stack">
      {backfill.assets ? (
        <Made assets={backfill.assets} limit={backfill.max_active_runs} />
      ) : (
        <p className="muted">
          <Time at={backfill.start} /> to <Time at={backfill.end} /> · {backfill.max_active_runs} at once ·
          Earlier runs: {RERUNS[backfill.rerun].toLowerCase()} ·{" "}
          {tasks ? `Only ${tasks.slice(0, 5).join(", ")}` : "All tasks"}
          {tasks && tasks.length > 5 && ` and ${tasks.length - 5} more`}
        </p>
      )}
      <div
        className="bar"
        role="progressbar"
        aria-label="Intervals done"
        aria-valuemax={intervals}
        aria-valuenow={done}
      >
        <span data-state="removed" style={{ width: `${(100 * kept) / intervals}%` }} />
        {counts.map(([state, count]) => (
          <span key={state} data-state={state} style={{ width: `${(100 * count) / intervals}%` }} />
        ))}
      </div>
      <div className="row">
        <strong className="number">
          {done.toLocaleString()} of {intervals.toLocaleString()} done
        </strong>
        {counts.map(([state, count]) => (
          <button
            key={state}
            type="button"
            className="small number"
            aria-pressed={only === state}
            onClick={() => {
              setOnly(only === state ? "" : state);
              turnTo(1);
            }}
          >
            <span aria-hidden>
              <StateIcon state={state} size={14} />
            </span>
            {count.toLocaleString()} {stateName(state)}
          </button>
        ))}
        {kept > 0 && (
          <span className="muted number">
            {kept.toLocaleString()} {backfill.assets ? "left out, as what they follow failed" : "kept"}
          </span>
        )}
        {reached < intervals && (
          <span className="muted number">{(intervals - reached).toLocaleString()} not begun</span>
        )}
      </div>
    </div>
  );
}

const Made = ({ assets, limit }: { assets: string[]; limit: number }) => (
  <p className="muted">
    {assets.slice(0, 5).map((key) => (
      <span key={key}>
        <Link href={assetUrl(key)}>{key}</Link> ·{" "}
      </span>
    ))}
    {assets.length > 5 && `${assets.length - 5} more · `}
    {limit} at once
  </p>
);

function Runs({ backfill }: { backfill: Backfill }) {
  const [only] = useParam("state");
  const paging = usePaging(100);
  const { limit, offset } = paging;
  const query = {
    backfill: backfill.id,
    state: only ? [only as State] : undefined,
    limit,
    offset,
  };
  const runs = api.useQuery(
    "get",
    "/api/runs",
    { params: { query } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) =>
        state.data?.items.some((run) => isActive(run.state)) ? LIVE : pace(backfill),
    },
  );
  return (
    <Await query={runs}>
      {({ items, total }) => (
        <>
          <div className="fill">
            <table className="backfill-runs">
              <thead>
                <tr>
                  <th>{backfill.assets ? "Partition" : "Logical date"}</th>
                  <th>State</th>
                  <th>Started</th>
                  <th>Duration</th>
                </tr>
              </thead>
              <tbody>
                {items.map((run) => (
                  <tr key={run.run_id}>
                    <td>
                      <Link href={runUrl(run.run_id)}>
                        {backfill.assets ? (
                          (run.partition ?? "Not partitioned")
                        ) : (
                          <Time at={run.logical_date} />
                        )}
                      </Link>
                    </td>
                    <td>
                      <StateBadge state={run.state} />
                    </td>
                    <td>
                      <Time at={run.started_at} precision="second" />
                    </td>
                    <td>
                      <Duration from={run.started_at} to={run.ended_at} />
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
            {!items.length && (
              <Empty title={only ? "None of its runs is in that state" : "It has made no runs"} />
            )}
          </div>
          <Pager paging={paging} total={total} />
        </>
      )}
    </Await>
  );
}
