import { keepPreviousData } from "@tanstack/react-query";
import { type FormEvent, useMemo, useState } from "react";
import { Link, useLocation } from "wouter";
import { api, type Schemas } from "../../api/client";
import { Empty, Refusal } from "../../components/Feedback";
import { Time } from "../../components/Time";
import { useParam, workflowUrl } from "../../lib/address";
import { usePreferences } from "../../lib/preferences";
import { useSettled } from "../../lib/settled";
import { formatTime, fromZone } from "../../lib/time";
import { ConfigPane } from "./ConfigPane";
import { PAUSE, useDraft } from "./draft";
import { Earlier } from "./Earlier";
import { Frame } from "./Frame";
import { PartitionBackfill } from "./PartitionBackfill";
import { TaskChoice } from "./TaskChoice";
import { VirtualList } from "./VirtualList";
import { RERUNS } from "./words";

const ACTIONS = { new: "new", rerun: "rerun", keep: "kept" };
const DAY = 86_400_000;

export default function NewBackfill() {
  return (
    <Frame title="Backfill">
      {(workflow) =>
        workflow.partitioned ? (
          <PartitionBackfill workflow={workflow} />
        ) : workflow.starters.some(({ kind }) => kind === "cron" || kind === "delta") ? (
          <Pad workflow={workflow} />
        ) : (
          <Empty title="It has no schedule with dates to fill">
            You can <Link href={workflowUrl(workflow.id, "launch")}>launch a run</Link> for any logical date.
          </Empty>
        )
      }
    </Frame>
  );
}

function Pad({ workflow }: { workflow: Schemas["Workflow"] }) {
  const draft = useDraft(workflow);
  const { zone } = usePreferences();
  const [, navigate] = useLocation();
  const [opened] = useState(Date.now);
  const day = (at: number) => formatTime(at, zone, "day");
  const [start, setStart] = useState(`${day(opened - 7 * DAY)}T00:00`);
  const [end, setEnd] = useState(`${day(opened)}T23:59`);
  const [rerun, setRerun] = useState<keyof typeof RERUNS>("none");
  const [backwards, setBackwards] = useState(false);
  const [limit, setLimit] = useState("10");

  const range = useMemo(
    () =>
      isDate(start) && isDate(end) && draft.choice.tasks?.length !== 0
        ? {
            workflow: workflow.id,
            start: fromZone(start, zone),
            end: fromZone(end, zone),
            rerun,
            backwards,
            ...draft.choice,
          }
        : undefined,
    [workflow.id, start, end, zone, rerun, backwards, draft.choice],
  );
  const settled = useSettled(range, PAUSE);
  const preview = api.useQuery(
    "post",
    "/api/backfills/preview",
    { body: settled as NonNullable<typeof settled> },
    { enabled: !!settled, placeholderData: keepPreviousData, gcTime: 0, structuralSharing: false },
  );
  const create = api.useMutation("post", "/api/backfills", {
    gcTime: 0,
    onSuccess: ({ backfill }) => navigate(`/backfills/${backfill?.id}`),
  });
  // Runs that are run again keep their own config, unless another is asked for.
  const yaml = draft.changed ? draft.text : null;
  const submit = (event: FormEvent) => {
    event.preventDefault();
    if (range) create.mutate({ body: { ...range, yaml, max_active_runs: Number(limit) } });
  };

  const stale = settled !== range || preview.isPlaceholderData || preview.isPending;
  const intervals = (range && !preview.error && preview.data) || [];
  const runs = intervals.filter((one) => one.action !== "keep").length;
  return (
    <div className="launchpad backfill">
      <form className="launch-options stack" onSubmit={submit}>
        <div className="pair">
          <label className="field">
            From
            <input
              type="datetime-local"
              required
              value={start}
              onChange={(event) => setStart(event.target.value)}
            />
          </label>
          <label className="field">
            To
            <input
              type="datetime-local"
              required
              value={end}
              onChange={(event) => setEnd(event.target.value)}
            />
          </label>
        </div>
        <small className="muted">Logical dates in {zone}, both included.</small>
        <label className="field">
          Intervals that have a run
          <select value={rerun} onChange={(event) => setRerun(event.target.value as typeof rerun)}>
            {Object.entries(RERUNS).map(([value, words]) => (
              <option key={value} value={value}>
                {words}
              </option>
            ))}
          </select>
        </label>
        <div className="pair">
          <label className="field">
            Order
            <select value={backwards ? "newest" : "oldest"} onChange={() => setBackwards(!backwards)}>
              <option value="oldest">Oldest first</option>
              <option value="newest">Newest first</option>
            </select>
          </label>
          <label className="field">
            Runs at once
            <input
              type="number"
              min={1}
              required
              value={limit}
              onChange={(event) => setLimit(event.target.value)}
            />
          </label>
        </div>
        <TaskChoice tasks={workflow.tasks} draft={draft} />
        {draft.changed && intervals.some((one) => one.action === "rerun") && (
          <p className="notice warning">The runs that are run again get this config in place of their own.</p>
        )}
        {create.variables?.body.yaml === yaml && <Refusal error={create.error} />}
        <button type="submit" className="primary" disabled={stale || !runs || create.isPending}>
          {runs ? `Start ${runs.toLocaleString()} ${runs === 1 ? "run" : "runs"}` : "Nothing to run"}
        </button>
        <Earlier workflow={workflow.id} />
      </form>
      <Preview intervals={intervals} error={range && preview.error} stale={!!range && stale} />
      <ConfigPane draft={draft} />
    </div>
  );
}

/** While a year is being typed, it passes through 0002 and 0020. */
const isDate = (text: string) => /^[1-8]\d{3}-/.test(text);

function Preview({
  intervals,
  error,
  stale,
}: {
  intervals: Schemas["Interval"][];
  error: unknown;
  stale: boolean;
}) {
  const [only, setOnly] = useParam("only");
  return (
    <section className="backfill-preview" aria-label="Preview" aria-busy={stale}>
      <div className="toolbar">
        <h2>Preview</h2>
        {Object.entries(ACTIONS).map(([action, word]) => (
          <button
            key={action}
            type="button"
            className="small number"
            aria-pressed={only === action}
            onClick={() => setOnly(only === action ? "" : action)}
          >
            {intervals.filter((one) => one.action === action).length.toLocaleString()} {word}
          </button>
        ))}
      </div>
      {error ? (
        <p className="padded muted" role="status">
          {(error as Error).message}
        </p>
      ) : (
        <VirtualList label="Intervals" items={intervals.filter((one) => !only || one.action === only)}>
          {({ interval_start, interval_end, action }) => (
            <div className={action === "keep" ? "row faint" : "row"}>
              <Time at={interval_start} />
              {interval_end !== interval_start && (
                <span className="faint">
                  to <Time at={interval_end} />
                </span>
              )}
              <span className="tag push">{ACTIONS[action]}</span>
            </div>
          )}
        </VirtualList>
      )}
    </section>
  );
}
