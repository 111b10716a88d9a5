import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { api, IDLE, LIVE } from "../../api/client";
import { Canvas } from "../../components/canvas/Canvas";
import { layOut } from "../../components/canvas/layout";
import { Await, Empty, Refusal } from "../../components/Feedback";
import { isActive, StateBadge } from "../../components/State";
import { runUrl, useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import { usePreferences } from "../../lib/preferences";
import { formatTime } from "../../lib/time";
import { useAssetsAmong } from "../assets/data";
import { DatasetBox, Legend } from "../lineage/Marks";
import { DatasetPanel, Uses } from "../lineage/Panels";
import {
  type Cell,
  type Column,
  cellOf,
  type Graph,
  graphQuery,
  leading,
  type TabProps,
  type Task,
  tabUrl,
  useGrid,
  useStates,
} from "./data";
import { type Datasets, drawing, groupKey, type Piece } from "./drawing";
import { useGroups } from "./groups";
import { GroupBox, TaskBox } from "./Pieces";
import { TaskFinder } from "./TaskFinder";
import { TaskPanel } from "./TaskPanel";

const CROWDED = 150;

/** A chosen run is drawn on its own version, and the latest on the current one. */
export default function GraphTab({ workflow }: TabProps) {
  const [chosen] = useParam("run");
  const states = useStates(workflow.id, chosen || undefined);
  const version = (chosen && states.data?.version) || workflow.version;
  const graph = useQuery(graphQuery(workflow.id, version));
  return (
    <>
      {!states.data && <Refusal error={states.error} />}
      <Await query={graph}>
        {(graph) =>
          graph.tasks.length ? (
            <Drawn workflow={workflow} graph={graph} run={states.data} />
          ) : (
            <Empty title="It has no tasks" />
          )
        }
      </Await>
    </>
  );
}

function Drawn({ workflow, graph, run }: TabProps & { graph: Graph; run?: Column | null }) {
  const [selected, select] = useParam("task");
  const { tree, folded, setFolded } = useGroups(graph, graph.tasks.length > CROWDED);
  const [withDatasets, setWithDatasets] = useParam("datasets");
  const query = api.useQuery(
    "get",
    "/api/workflows/{id}/datasets",
    { params: { path: { id: workflow.id }, query: { version: graph.version } } },
    {
      enabled: Boolean(withDatasets),
      placeholderData: keepPreviousData,
      refetchInterval: run && isActive(run.state) ? LIVE : IDLE,
    },
  );
  const datasets = withDatasets ? query.data : undefined;
  const assetOf = useAssetsAmong(datasets?.datasets);
  const layout = useMemo(
    () => layOut(...drawing(graph, tree, folded, datasets)),
    [graph, tree, folded, datasets],
  );
  const chosen = layout.shapes.get(selected)?.shape;
  const task = graph.tasks.find(({ id }) => id === selected);
  const hider = tree.path(task?.group).find((group) => folded.has(group));
  const [reveal, setReveal] = useState(task && { id: hider ? groupKey(hider) : task.id });
  const countsIn = (group: string) => {
    const sums: Cell["counts"] = {};
    for (const id of tree.members.get(group) ?? []) {
      for (const [state, count] of Object.entries(cellOf(run?.tasks, id)?.counts ?? {}))
        sums[state] = (sums[state] ?? 0) + count;
    }
    return sums;
  };
  const find = (found: Task) => {
    setFolded(tree.path(found.group), false);
    select(found.id);
    setReveal({ id: found.id });
  };
  const foldAll = (fold: boolean) => {
    setFolded([...tree.members.keys()], fold);
    const first = graph.tasks[0] as Task;
    const [outermost] = tree.path(first.group);
    setReveal({ id: outermost ? groupKey(outermost) : first.id });
  };
  const draw = (piece: Piece) =>
    "task" in piece ? (
      <TaskBox
        {...piece}
        cell={cellOf(run?.tasks, piece.id)}
        selected={piece.id === selected}
        onSelect={() => select(piece.id === selected ? "" : piece.id)}
      />
    ) : "dataset" in piece ? (
      <DatasetBox
        dataset={piece.dataset}
        asset={assetOf(piece.dataset)}
        unseen={!piece.dataset.known}
        selected={piece.id === selected}
        onSelect={() => select(piece.id === selected ? "" : piece.id)}
      />
    ) : (
      <GroupBox
        name={piece.name}
        size={tree.members.get(piece.group)?.length ?? 0}
        counts={countsIn(piece.group)}
        folded={folded.has(piece.group)}
        onToggle={() => {
          setFolded([piece.group], !folded.has(piece.group));
          setReveal({ id: piece.id });
        }}
      />
    );
  return (
    <>
      <div className="toolbar">
        <TaskFinder tasks={graph.tasks} label="Find a task" onFind={find} />
        {graph.groups.length > 0 && (
          <button type="button" onClick={() => foldAll(folded.size === 0)}>
            {folded.size ? "Unfold all" : "Fold all"}
          </button>
        )}
        <span className="muted number">
          {graph.tasks.length === 1 ? "1 task" : `${graph.tasks.length.toLocaleString()} tasks`}
        </span>
        <label className="row">
          <input
            type="checkbox"
            role="switch"
            aria-checked={Boolean(withDatasets)}
            checked={Boolean(withDatasets)}
            onChange={(event) => setWithDatasets(event.target.checked ? "on" : "")}
          />
          Datasets
        </label>
        {datasets && (
          <span className="muted number">
            {datasets.datasets.length === 0
              ? "None has been declared or seen."
              : `${datasets.cut ? "Only the first " : ""}${count(datasets.datasets.length, "dataset")}`}
          </span>
        )}
        {run === null && <span className="faint push">It has not run yet.</span>}
        {run && <RunChoice workflow={workflow} run={run} />}
      </div>
      {withDatasets && !datasets && <Refusal error={query.error} />}
      <div className="beside">
        <Canvas
          key={String(Boolean(datasets?.datasets.length))}
          label={`The graph of ${workflow.id}`}
          layout={layout}
          draw={draw}
          stateOf={(piece) =>
            leading("group" in piece ? countsIn(piece.group) : cellOf(run?.tasks, piece.id)?.counts)
          }
          selected={selected}
          reveal={reveal}
        >
          {datasets && <Legend edges={layout.edges} />}
        </Canvas>
        {chosen && "dataset" in chosen && (
          <DatasetPanel
            dataset={chosen.dataset}
            asset={assetOf(chosen.dataset)}
            unseen={!chosen.dataset.known}
            onClose={() => select("")}
          />
        )}
        {task && (
          <TaskPanel id={workflow.id} graph={graph} task={task} run={run} onClose={() => select("")}>
            {datasets && <TaskDatasets task={task} found={datasets} />}
          </TaskPanel>
        )}
      </div>
    </>
  );
}

function TaskDatasets({ task, found }: { task: Task; found: Datasets }) {
  const uses = (writes: boolean) =>
    found.edges
      .filter((edge) => edge.task === task.id && edge.writes === writes)
      .flatMap((edge) =>
        found.datasets.filter(({ id }) => id === edge.dataset).map((node) => ({ ...edge, node })),
      );
  return (
    <>
      <Uses title="Reads" uses={uses(false)} />
      <Uses title="Writes" uses={uses(true)} />
    </>
  );
}

function RunChoice({ workflow, run }: TabProps & { run: Column }) {
  const [chosen, choose] = useParam("run");
  const { zone } = usePreferences();
  const recent = useGrid(workflow.id, { limit: 25 }).data?.items ?? [];
  const offered = recent.some((one) => one.run_id === run.run_id) ? recent : [...recent, run];
  return (
    <div className="row push">
      {run.version !== workflow.version && (
        <Link className="muted" href={tabUrl(workflow.id, "code", { against: run.version })}>
          It ran another version
        </Link>
      )}
      <StateBadge state={run.state} />
      <select
        aria-label="The run whose states are shown"
        value={chosen}
        onChange={(event) => choose(event.target.value)}
      >
        <option value="">Latest run</option>
        {offered.map((one) => (
          <option key={one.run_id} value={one.run_id}>
            {formatTime(one.logical_date, zone, "second")} · {one.state}
          </option>
        ))}
      </select>
      <Link href={runUrl(run.run_id)}>Open the run</Link>
    </div>
  );
}
