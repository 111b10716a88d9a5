import { api, type Schemas, type State } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import {
  ChoiceFilter,
  ClearFilters,
  DayFilter,
  TextFilter,
  useDay,
  useFilter,
} from "../../components/Filters";
import { usePaging } from "../../components/Layout";
import { SidePanel } from "../../components/SidePanel";
import { StateIcon } from "../../components/State";
import { Time } from "../../components/Time";
import { useParam } from "../../lib/address";
import { Json } from "./Code";
import { FOLLOWING, List } from "./Frame";
import { type Linked, NodeLink, RunLink } from "./Marks";

type Event = Schemas["LineageEvent"];

const TYPES: Record<Event["type"], State> = {
  START: "queued",
  RUNNING: "queued",
  COMPLETE: "success",
  FAIL: "failed",
  ABORT: "cancelled",
  OTHER: "waiting",
  JOB: "waiting",
  DATASET: "waiting",
};
const SOURCES = [
  ["here", "this server"],
  ["outside", "outside"],
] as [string, string][];

/** All events, or those of one job or dataset. */
export function Events({ node }: { node?: Linked }) {
  const paging = usePaging(50);
  const [open, setOpen] = useParam("open");
  const [search] = useFilter("text");
  const [type] = useFilter("type");
  const [from] = useFilter("from");
  const [run, setRun] = useFilter("run");
  const ofJob = node?.id.startsWith("j");
  const filters = {
    search: search || undefined,
    type: (type || undefined) as Event["type"] | undefined,
    received: from ? from === "outside" : undefined,
    run: run || undefined,
    since: useDay("since", 0),
    until: useDay("until", 1),
  };
  const { limit, offset } = paging;
  const query = api.useQuery(
    "get",
    "/api/lineage/events",
    { params: { query: { ...filters, [ofJob ? "job" : "dataset"]: node?.id, limit, offset } } },
    // New events would push those of a later page along.
    { ...FOLLOWING, refetchInterval: offset === 0 && FOLLOWING.refetchInterval },
  );
  const opener = ({ id, type }: Event) => (
    <button
      type="button"
      className="quiet small event-type"
      aria-expanded={open === String(id)}
      onClick={() => setOpen(open === String(id) ? "" : String(id))}
    >
      <span aria-hidden>
        <StateIcon state={TYPES[type]} size={14} />
      </span>
      {type}
    </button>
  );
  const subject = ({ job, dataset }: Event) => {
    const about = job ?? dataset;
    return about && <NodeLink node={about} placed={!job?.workflow} />;
  };
  return (
    <>
      <search className="toolbar">
        {!ofJob && <TextFilter name="text" label="Filter by job" />}
        <ChoiceFilter name="type" label="Type" options={Object.keys(TYPES).map((one) => [one, one])} />
        {!ofJob && <ChoiceFilter name="from" label="From" options={SOURCES} />}
        <DayFilter name="since" label="Since" />
        <DayFilter name="until" label="until" />
        {run && (
          <button type="button" aria-pressed title={run} onClick={() => setRun("")}>
            Only one run ×
          </button>
        )}
        <ClearFilters />
      </search>
      <div className="beside">
        <List
          label="Events"
          query={query}
          paging={paging}
          keyOf={(one) => one.id}
          current={open}
          columns={[
            { name: "Event", width: 140, cell: opener },
            { name: "When", width: 170, cell: ({ at }) => <Time at={at} precision="second" /> },
            { name: "About", cell: subject },
            !open && { name: "Inputs", width: 70, cell: ({ inputs }) => inputs || null },
            !open && { name: "Outputs", width: 76, cell: ({ outputs }) => outputs || null },
            !open && {
              name: "Run",
              width: 90,
              cell: ({ run, job }) => run && <RunLink run={run} job={job} />,
            },
            !open && {
              name: "Producer",
              width: "20%",
              cell: ({ producer }) =>
                producer && (
                  <span className="muted" title={producer}>
                    {producer.replace(/^https?:\/\//, "")}
                  </span>
                ),
            },
          ]}
          none={
            Object.values(filters).some((one) => one !== undefined) ? (
              <Empty title="No event matches" />
            ) : (
              <Empty title="No events are kept">
                The start and the end of each run and each attempt make one.
              </Empty>
            )
          }
        />
        {open && <Body id={Number(open)} onClose={() => setOpen("")} />}
      </div>
    </>
  );
}

function Body({ id, onClose }: { id: number; onClose: () => void }) {
  const query = api.useQuery(
    "get",
    "/api/lineage/events/{id}",
    { params: { path: { id } } },
    { staleTime: Infinity },
  );
  return (
    <SidePanel label="Event" title={`Event ${id}`} className="event-body" onClose={onClose}>
      <Await query={query}>
        {(event) => (
          <>
            <a href={`/api/lineage/events/${id}`} download={`event-${id}.json`}>
              Download it
            </a>
            <Json value={event} />
          </>
        )}
      </Await>
    </SidePanel>
  );
}
