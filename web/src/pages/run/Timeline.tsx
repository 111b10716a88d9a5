import { keepPreviousData } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, useEffect, useId, useRef } from "react";
import { api, LIVE } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { isActive, STATES, StateIcon, stateName } from "../../components/State";
import { useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import { usePreferences } from "../../lib/preferences";
import { useSettled } from "../../lib/settled";
import { formatDuration, formatTime } from "../../lib/time";
import { type Axis, axisOf } from "./axis";
import { type Select, type Task, useRun } from "./run";

export const ROW = 26;

const MOST_ASKED = 100;
const MOMENT = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00/g;

const isHeld = (task: Task) => task.state === "waiting" || task.state === "queued";

export function Timeline({ selected, select }: { selected?: Task; select: Select }) {
  const { tasks, now, unlisted } = useRun();
  const [name, setName] = useParam("name");
  const [state, setState] = useParam("state");
  const named = tasks.filter((task) => task.label.toLowerCase().includes(name.toLowerCase()));
  const rows = state ? named.filter((task) => task.state === state) : named;
  const more = STATES.reduce((sum, one) => sum + (!state || one === state ? (unlisted?.[one] ?? 0) : 0), 0);
  return (
    <>
      <div className="toolbar">
        <input
          type="search"
          aria-label="Filter tasks"
          placeholder={`Filter ${unlisted ? "tasks" : count(tasks.length, "task")}`}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        {STATES.map((one) => {
          const number = named.filter((task) => task.state === one).length + (unlisted?.[one] ?? 0);
          return (
            (number > 0 || one === state) && (
              <button
                key={one}
                type="button"
                className="small"
                aria-pressed={one === state}
                onClick={() => setState(one === state ? "" : one)}
              >
                <span aria-hidden>
                  <StateIcon state={one} size={14} />
                </span>
                {number.toLocaleString()} {stateName(one)}
              </button>
            )
          );
        })}
        {more > 0 && <span className="muted">{more.toLocaleString()} not listed: filter to find them</span>}
      </div>
      {rows.length ? (
        <Rows rows={rows} axis={axisOf(rows, now)} selected={selected} select={select} />
      ) : (
        <Empty title={tasks.length ? "No task matches" : "This run has no tasks"} />
      )}
    </>
  );
}

function Rows({
  rows,
  axis,
  selected,
  select,
}: {
  rows: Task[];
  axis: Axis;
  selected?: Task;
  select: Select;
}) {
  const list = useRef<HTMLDivElement>(null);
  const prefix = useId();
  const { zone } = usePreferences();
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => list.current,
    estimateSize: () => ROW,
    overscan: 6,
  });
  const position = selected ? rows.indexOf(selected) : -1;
  // Only when the selection changes: rows that come and go must not move the list.
  useEffect(() => {
    const isNear = virtual.getVirtualItems().some(({ index }) => index === position);
    if (position >= 0) virtual.scrollToIndex(position, { align: isNear ? "auto" : "center" });
  }, [selected?.label]);
  const shown = virtual.getVirtualItems().map(({ index }) => ({ index, task: rows[index] as Task }));
  const reasons = useReasons(shown.map(({ task }) => task));

  const onKeyDown = (event: KeyboardEvent) => {
    const page = Math.floor((list.current?.clientHeight ?? 0) / ROW);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[
      event.key
    ];
    if (event.key === "Escape") select("");
    if (step === undefined) return;
    event.preventDefault();
    select((rows[Math.min(Math.max(position + step, 0), rows.length - 1)] as Task).label);
  };

  return (
    <div className="run-timeline">
      <div className="run-axis" aria-hidden>
        <span>Task</span>
        <span className="run-took">Took</span>
        <div className="run-track">
          {axis.ticks.map(({ moment, after }) => (
            <span key={moment} style={{ left: `${axis.at(moment)}%` }}>
              {after
                ? `+${formatDuration(after * 1000).replace(/ 0 \w+$/, "")}`
                : formatTime(moment * 1000, zone, "clock")}
            </span>
          ))}
          {axis.pauses.map(({ start, end }) => (
            <span
              key={start}
              className="run-pause"
              style={{ left: `${axis.at(start)}%`, right: `${100 - axis.at(end)}%` }}
            >
              <span>{formatDuration((end - start) * 1000)} idle</span>
            </span>
          ))}
        </div>
      </div>
      <div
        ref={list}
        className="fill"
        role="listbox"
        aria-label="Tasks"
        tabIndex={0}
        aria-activedescendant={position < 0 ? undefined : prefix + position}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: virtual.getTotalSize(), position: "relative" }}>
          {shown.map(({ index, task }) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and the keys.
            <div
              key={task.label}
              id={prefix + index}
              className="run-row"
              role="option"
              aria-selected={task === selected}
              aria-posinset={index + 1}
              aria-setsize={rows.length}
              style={{ top: index * ROW, height: ROW }}
              onClick={({ target }) => select(task.label, Number((target as HTMLElement).dataset.attempt))}
            >
              <Row task={task} axis={axis} reason={isHeld(task) ? reasons.get(task.label) : undefined} />
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}

function Row({ task, axis, reason }: { task: Task; axis: Axis; reason?: string }) {
  const { now } = useRun();
  const took = ({ start, end }: Task["attempts"][number]) => formatDuration(((end ?? now) - start) * 1000);
  const last = task.attempts.at(-1);
  return (
    <>
      <span className="row" title={task.label}>
        <StateIcon state={task.state} size={14} />
        <span className="clip">{task.label}</span>
        {task.attempts.length > 1 && <span className="faint number">{task.attempts.length} attempts</span>}
      </span>
      <span className="run-took muted number">{last && took(last)}</span>
      <div className="run-track">
        {task.attempts.map((bar) => (
          <span
            key={bar.number}
            className="run-bar"
            data-state={bar.state}
            data-attempt={bar.number}
            title={`Attempt ${bar.number}: ${stateName(bar.state)}, ${took(bar)}`}
            style={{
              left: `${axis.at(bar.start)}%`,
              width: `${axis.at(bar.end ?? now) - axis.at(bar.start)}%`,
            }}
          />
        ))}
        {(reason || !(last || isHeld(task))) && (
          <span className="run-reason clip" title={reason}>
            {reason ?? `Not run: ${stateName(task.state)}`}
          </span>
        )}
      </div>
    </>
  );
}

/** Only for the rows in view: a large run may have thousands that wait. */
function useReasons(shown: Task[]) {
  const { id, run } = useRun();
  const task = useSettled(
    shown
      .filter(isHeld)
      .slice(0, MOST_ASKED)
      .map((one) => one.label),
  );
  const { data } = api.useQuery(
    "get",
    "/api/runs/{id}/why",
    { params: { path: { id }, query: { task } } },
    {
      enabled: isActive(run.state) && task.length > 0,
      refetchInterval: LIVE,
      placeholderData: keepPreviousData,
      gcTime: 0,
    },
  );
  const { zone } = usePreferences();
  const inZone = (text?: string) =>
    text?.replace(MOMENT, (at) => (Date.parse(at) ? formatTime(at, zone, "second") : at));
  return new Map(data?.tasks.map((one) => [one.label, inZone(one.reason?.message)]));
}
