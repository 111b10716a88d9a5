import { keepPreviousData } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, IDLE, LIVE, type Schemas, type State } from "../api/client";
import { runUrl, workflowUrl } from "../lib/address";
import { Await, Empty } from "./Feedback";
import {
  ChoiceFilter,
  ClearFilters,
  DayFilter,
  RUN_STATES,
  TextFilter,
  useDay,
  useFilter,
  useIsFiltered,
} from "./Filters";
import { Pager, usePaging } from "./Layout";
import { isActive, StateBadge } from "./State";
import { Duration, Time } from "./Time";
import "./lists.css";

const TRIGGERS = ["scheduled", "manual", "backfill", "asset", "sensor"].map((one) => [one, one] as const);

/** Filters, the runs and a pager: all of a page that is under its header. */
export function RunsTable({ workflow }: { workflow?: string }) {
  const paging = usePaging(50);
  const isFiltered = useIsFiltered();
  const [text] = useFilter("text");
  const [state] = useFilter("state");
  const [trigger] = useFilter("trigger");
  const query = {
    workflow,
    text: text || undefined,
    state: state ? [state as State] : undefined,
    trigger: trigger ? [trigger] : undefined,
    since: useDay("since", 0),
    until: useDay("until", 1),
    limit: paging.limit,
    offset: paging.offset,
  };
  const runs = api.useQuery(
    "get",
    "/api/runs",
    { params: { query } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data?.items.some((run) => isActive(run.state)) ? LIVE : IDLE),
    },
  );
  return (
    <>
      <search className="toolbar">
        {workflow === undefined && <TextFilter name="text" label="Filter by workflow" />}
        <ChoiceFilter name="state" label="State" options={RUN_STATES} />
        <ChoiceFilter name="trigger" label="Started by" options={TRIGGERS} />
        <DayFilter name="since" label="Logical date from" />
        <DayFilter name="until" label="to" />
        <ClearFilters />
      </search>
      <div className="fill" key={paging.page}>
        <Await query={runs}>
          {({ items }) =>
            items.length > 0 ? (
              <Rows runs={items} withWorkflow={workflow === undefined} />
            ) : isFiltered ? (
              <Empty title="No run matches" />
            ) : (
              <Empty title="No runs yet">Press Run on a workflow, or switch its schedule on.</Empty>
            )
          }
        </Await>
      </div>
      <Pager paging={paging} total={runs.data?.total ?? 0} />
    </>
  );
}

function Rows({ runs, withWorkflow }: { runs: Schemas["ListedRun"][]; withWorkflow: boolean }) {
  return (
    <table className="list runs" aria-label="Runs">
      <thead>
        <tr>
          <th className="state">State</th>
          <th className="id">Run</th>
          {withWorkflow && <th className="workflow">Workflow</th>}
          <th className="date">Logical date</th>
          <th className="trigger">Started by</th>
          <th className="date">Started</th>
          <th className="took">Took</th>
          <th>Note</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.run_id}>
            <td>
              <StateBadge state={run.state} />
            </td>
            <td>
              <Link href={runUrl(run.run_id)} className="mono" title={run.name}>
                {run.run_id.slice(0, 8)}
              </Link>
            </td>
            {withWorkflow && (
              <td title={run.workflow}>
                <Link href={workflowUrl(run.workflow)}>{run.workflow}</Link>
              </td>
            )}
            <td>
              <Time at={run.logical_date} />
            </td>
            <td className="muted">
              {run.backfill === null ? (
                run.trigger
              ) : (
                <Link href={`/backfills/${run.backfill}`}>backfill {run.backfill}</Link>
              )}
            </td>
            <td>
              <Time at={run.started_at} />
            </td>
            <td className="took">
              <Duration from={run.started_at} to={run.ended_at} />
            </td>
            <Note run={run} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Why it failed or was stopped; or else its name, if someone chose it. */
function Note({ run: { run_id, cause, reason, name } }: { run: Schemas["ListedRun"] }) {
  const text = cause?.message ?? reason ?? (/^[a-z_]+__\d{4}-/.test(name) ? "" : name);
  return (
    <td className="muted" title={text}>
      {cause && <Link href={runUrl(run_id, cause.task)}>{cause.task}</Link>} {text}
    </td>
  );
}
