import { keepPreviousData } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, IDLE, LIVE, type Schemas, type State } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import {
  ChoiceFilter,
  ClearFilters,
  RUN_STATES,
  TextFilter,
  useFilter,
  useIsFiltered,
} from "../../components/Filters";
import { PageHeader, Pager, usePaging } from "../../components/Layout";
import { PauseSwitch } from "../../components/PauseSwitch";
import { ScheduleWords } from "../../components/ScheduleWords";
import { isActive, StateIcon } from "../../components/State";
import { Time } from "../../components/Time";
import { TriggerButton } from "../../components/TriggerButton";
import { runUrl, workflowUrl } from "../../lib/address";
import { usePreferences } from "../../lib/preferences";
import { formatTime } from "../../lib/time";
import "../../components/lists.css";
import "./workflows.css";

type Workflow = Schemas["ListedWorkflow"];

const isBusy = (workflow: Workflow) => workflow.recent_runs.some((run) => isActive(run.state));

export default function Workflows() {
  const paging = usePaging(50);
  const isFiltered = useIsFiltered();
  const [text] = useFilter("text");
  const [tag, setTag] = useFilter("tag");
  const [paused] = useFilter("paused");
  const [state] = useFilter("state");
  const query = {
    text: text || undefined,
    tag: tag ? [tag] : undefined,
    paused: paused ? paused === "true" : undefined,
    state: state ? [state as State] : undefined,
    limit: paging.limit,
    offset: paging.offset,
  };
  const workflows = api.useQuery(
    "get",
    "/api/workflows",
    { params: { query } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data?.items.some(isBusy) ? LIVE : IDLE),
    },
  );
  const tags = api.useQuery("get", "/api/overview/tags", {}, { refetchInterval: IDLE });
  const errors = api.useQuery(
    "get",
    "/api/load-errors",
    { params: { query: { limit: 1 } } },
    { refetchInterval: IDLE },
  );
  const tagOptions = Object.entries(tags.data ?? {})
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([name, count]) => [name, `${name} (${count})`] as const);
  return (
    <>
      <PageHeader title="Workflows">
        <span className="muted number">{workflows.data?.total.toLocaleString()}</span>
        {!!errors.data?.total && (
          <Link href="/" className="badge" data-state="failed">
            <StateIcon state="failed" size={14} />
            {errors.data.total} load error{errors.data.total > 1 && "s"}
          </Link>
        )}
      </PageHeader>
      <search className="toolbar">
        <TextFilter name="text" label="Filter by name or tag" />
        <ChoiceFilter name="tag" label="Tag" options={tagOptions} />
        <ChoiceFilter
          name="paused"
          label="Schedule"
          options={[
            ["false", "not paused"],
            ["true", "paused"],
          ]}
        />
        <ChoiceFilter name="state" label="Last run" options={RUN_STATES} />
        <ClearFilters />
      </search>
      <div className="fill" key={paging.page}>
        <Await query={workflows}>
          {({ items }) =>
            items.length > 0 ? (
              <Rows workflows={items} onTag={setTag} />
            ) : isFiltered ? (
              <Empty title="No workflow matches" />
            ) : (
              <Empty title="No workflows yet">
                Save an Airflow DAG or a Dagster job in the server's folder. <Link href="/">Home</Link> has an
                example.
              </Empty>
            )
          }
        </Await>
      </div>
      <Pager paging={paging} total={workflows.data?.total ?? 0} />
    </>
  );
}

function Rows({ workflows, onTag }: { workflows: Workflow[]; onTag: (tag: string) => void }) {
  return (
    <table className="list workflows" aria-label="Workflows">
      <thead>
        <tr>
          <th className="switch">On</th>
          <th>Workflow</th>
          <th className="recent">Recent runs</th>
          <th className="when">Last run</th>
          <th className="schedule">Schedule</th>
          <th className="when">Next run</th>
          <th className="action">
            <span className="unseen">Actions</span>
          </th>
        </tr>
      </thead>
      <tbody>
        {workflows.map((workflow) => (
          <tr key={workflow.id}>
            <td>
              <PauseSwitch workflow={workflow} />
            </td>
            <td>
              <Link
                href={workflowUrl(workflow.id)}
                className="name"
                title={workflow.description ?? workflow.id}
              >
                {workflow.id}
              </Link>
              {[...new Set(workflow.tags)].map((tag) => (
                <button type="button" key={tag} className="tag" tabIndex={-1} onClick={() => onTag(tag)}>
                  {tag}
                </button>
              ))}
            </td>
            <td>
              <Strip runs={workflow.recent_runs} />
            </td>
            <td className="muted">
              <Time at={workflow.recent_runs.at(-1)?.at ?? null} relative />
            </td>
            <td className="muted">
              <ScheduleWords starters={workflow.starters} />
            </td>
            <td className="muted">
              <NextRun workflow={workflow} />
            </td>
            <td className="action">
              <TriggerButton workflow={workflow} small />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** The newest is on the right, and is the only one that Tab stops at. */
function Strip({ runs }: { runs: Workflow["recent_runs"] }) {
  const { zone } = usePreferences();
  return (
    <div className="strip">
      {runs.map(({ run_id, state, at }, position) => (
        <Link
          key={run_id}
          href={runUrl(run_id)}
          title={`${state}, ${formatTime(at, zone)}`}
          tabIndex={position === runs.length - 1 ? undefined : -1}
        >
          <StateIcon state={state} size={14} />
        </Link>
      ))}
    </div>
  );
}

function NextRun({ workflow: { paused, starters, next_run_at } }: { workflow: Workflow }) {
  const error = starters.find((starter) => starter.error && !starter.paused)?.error;
  if (paused) return <span className="faint">paused</span>;
  if (error)
    return (
      <Link href="/" className="late" title={error}>
        failing
      </Link>
    );
  if (next_run_at && Date.parse(next_run_at) < Date.now() - 60_000)
    return (
      <Link href="/" className="late">
        overdue
      </Link>
    );
  return <Time at={next_run_at} relative />;
}
