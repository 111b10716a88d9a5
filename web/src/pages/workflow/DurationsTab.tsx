import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Await, Empty } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { Pager, usePaging } from "../../components/Layout";
import { runUrl, useParam } from "../../lib/address";
import {
  type Column,
  cellOf,
  graphQuery,
  leading,
  milliseconds,
  type TabProps,
  useGrid,
  useStates,
} from "./data";
import { TaskFinder } from "./TaskFinder";
import { type Sample, Trend } from "./Trend";

const SLOWEST = 5;

export default function DurationsTab({ workflow: { id, version } }: TabProps) {
  const paging = usePaging(60);
  const [chosen, choose] = useParam("tasks");
  const graph = useQuery(graphQuery(id, version));
  // Settled once, so that the charts keep their places while a run goes on.
  const ended = useGrid(id, { limit: 25 }).data?.items.find((run) => run.state === "success");
  const model = useStates(id, ended?.run_id);
  const [slowest, setSlowest] = useState<{ of: string; ids: string[] }>();
  if (model.data && !model.isPlaceholderData && slowest?.of !== model.data.run_id + model.data.state) {
    const ranked = Object.entries(model.data.tasks).sort(
      ([, a], [, b]) => (b.seconds ?? 0) - (a.seconds ?? 0),
    );
    setSlowest({ of: model.data.run_id + model.data.state, ids: ranked.slice(0, SLOWEST).map(([id]) => id) });
  }
  const tasks = chosen ? chosen.split(",") : (slowest?.ids ?? []);
  const grid = useGrid(id, { limit: paging.limit, offset: paging.offset, task: tasks });
  if (grid.data?.total === 0)
    return <Empty title="It has not run yet">Durations will be charted here.</Empty>;
  return (
    <Await query={grid}>
      {({ items, total }) => (
        <>
          <div className="fill padded stack">
            <Trend title="Runs" height={190} samples={items.toReversed().map((run) => ofRun(run))} />
            <div className="row">
              <h2>{chosen ? "Tasks" : "The slowest tasks"}</h2>
              <TaskFinder
                tasks={graph.data?.tasks ?? []}
                label="Add a task"
                onFind={(task) => choose([...new Set([task.id, ...tasks])].join(","))}
              />
              {chosen && (
                <button type="button" className="quiet" onClick={() => choose("")}>
                  <Icon name="close" /> Show the slowest
                </button>
              )}
            </div>
            {tasks.map((task) => (
              <Trend
                key={task}
                title={task}
                height={110}
                samples={items.toReversed().map((run) => ofTask(run, task))}
              />
            ))}
          </div>
          <Pager paging={paging} total={total} />
        </>
      )}
    </Await>
  );
}

const ofRun = (run: Column): Sample => ({
  key: run.run_id,
  at: run.logical_date,
  took: milliseconds(run),
  state: run.state,
  url: runUrl(run.run_id),
});

function ofTask(run: Column, task: string): Sample {
  const cell = cellOf(run.tasks, task);
  const state = leading(cell?.counts);
  const took = cell?.seconds == null ? null : cell.seconds * 1000;
  return { ...ofRun(run), took, state, url: runUrl(run.run_id, state && cell?.labels[state]) };
}
