import { keepPreviousData } from "@tanstack/react-query";
import { api, type Schemas, type State } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { Pager, usePaging } from "../../components/Layout";
import { Metadata } from "../../components/Metadata";
import { STATES, StateIcon, stateName } from "../../components/State";
import { Time } from "../../components/Time";
import { useParam } from "../../lib/address";
import { useSettled } from "../../lib/settled";
import { type Select, type Task, usePolling, useRun } from "./run";

type Kind = Schemas["EventKind"];

const KINDS: Record<Kind, string> = {
  run_started: "Run started",
  run_ended: "Run ended",
  attempt_started: "Attempt started",
  attempt_ended: "Attempt ended",
  retry_planned: "Retry planned",
  task_not_run: "Not run",
  task_edited: "Edited",
  deadline_missed: "Deadline missed",
  input: "Input",
  output: "Output",
  rendered: "Rendered",
  materialization: "Materialization",
  observation: "Observation",
  expectation: "Expectation",
  check: "Check",
  failure_details: "Failure details",
};
const NAME_A_STATE: Kind[] = ["run_ended", "attempt_ended", "task_not_run", "task_edited"];

export function Events({ task, attempt, select }: { task?: Task; attempt?: number; select: Select }) {
  const [kind, setKind] = useParam("kind");
  const [text, setText] = useParam("text");
  const [order, setOrder] = useParam("order", "oldest");
  const paging = usePaging(100);
  const filters = {
    task: task?.label,
    attempt,
    kind: kind ? [kind as Kind] : undefined,
    text: useSettled(text),
    newest_first: order === "newest",
  };
  const query = api.useQuery(
    "get",
    "/api/runs/{id}/events",
    {
      params: {
        path: { id: useRun().id },
        query: { ...filters, limit: paging.limit, offset: paging.offset },
      },
    },
    { ...usePolling(task), placeholderData: keepPreviousData },
  );
  const changing = (set: (value: string) => void) => (event: { target: { value: string } }) => {
    set(event.target.value);
    paging.turnTo(1);
  };
  return (
    <>
      <div className="toolbar run-event-filters">
        <input
          type="search"
          aria-label="Filter events"
          placeholder="Filter events"
          maxLength={250}
          value={text}
          onChange={changing(setText)}
        />
        <select aria-label="Kind of event" value={kind} onChange={changing(setKind)}>
          <option value="">All kinds</option>
          {Object.entries(KINDS).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
        <select aria-label="Order" value={order} onChange={changing(setOrder)}>
          <option value="oldest">Oldest first</option>
          <option value="newest">Newest first</option>
        </select>
        {query.data && <Pager paging={paging} total={query.data.total} />}
      </div>
      <div className="fill" key={paging.page}>
        <Await query={query}>
          {({ items }) =>
            items.length ? (
              <table className="run-events" aria-label="Events">
                <thead>
                  <tr>
                    <th>Time</th>
                    <th>Task</th>
                    <th>Event</th>
                    <th>Details</th>
                  </tr>
                </thead>
                <tbody>
                  {items.map((event) => (
                    <Row key={event.position} event={event} select={select} />
                  ))}
                </tbody>
              </table>
            ) : (
              <Empty title={kind || text ? "No event matches" : "Nothing has happened yet"} />
            )
          }
        </Await>
      </div>
    </>
  );
}

function Row({ event, select }: { event: Schemas["Event"]; select: Select }) {
  const { label, attempt, name } = event;
  const state: State | undefined = NAME_A_STATE.includes(event.kind)
    ? STATES.find((one) => one === name)
    : undefined;
  return (
    <tr>
      <td className="muted">
        <Time at={event.at} precision="millisecond" />
      </td>
      <td>
        {label && (
          <button type="button" className="run-link" title={label} onClick={() => select(label)}>
            <span className="clip">{label}</span>
            {(attempt ?? 0) > 1 && <span className="faint">#{attempt}</span>}
          </button>
        )}
      </td>
      <td>{KINDS[event.kind]}</td>
      <td>
        {state && <StateIcon state={state} size={14} />}{" "}
        {state ? stateName(state) : name && <code>{name}</code>}{" "}
        {event.passed === false && <strong className="run-bad">did not pass </strong>}
        {event.passed && event.kind === "expectation" && "passed "}
        {event.message && <span className="muted run-message">{event.message}</span>}
        <Metadata entries={event.metadata} />
      </td>
    </tr>
  );
}
