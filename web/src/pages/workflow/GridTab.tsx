import { useQueries, useQuery } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { useMemo, useRef } from "react";
import { Link } from "wouter";
import { Await, Empty } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { Pager, usePaging } from "../../components/Layout";
import { StateIcon, stateName } from "../../components/State";
import { runUrl, useParam } from "../../lib/address";
import { usePreferences } from "../../lib/preferences";
import { formatDuration, formatTime } from "../../lib/time";
import {
  type Column,
  cellOf,
  type Graph,
  graphQuery,
  inWords,
  leading,
  milliseconds,
  type TabProps,
  tabUrl,
  total,
  useGrid,
} from "./data";
import { useGroups } from "./groups";
import { type Row, rowsOf } from "./rows";
import "./grid.css";

const ROW = 26;
/** Cells are asked for in blocks of rows, so that a little scrolling asks for nothing. */
const BLOCK = 20;
const RUNS = 30;

export default function GridTab({ workflow: { id, version } }: TabProps) {
  const paging = usePaging(RUNS);
  const [filter, setFilter] = useParam("find");
  const graph = useQuery(graphQuery(id, version));
  const runs = useGrid(id, { limit: RUNS, offset: paging.offset });
  if (runs.data?.total === 0)
    return <Empty title="It has not run yet">Each run will be a column here.</Empty>;
  return (
    <>
      <div className="toolbar">
        <input
          type="search"
          aria-label="Filter tasks"
          placeholder="Filter tasks"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
        <span className="faint">By logical date, latest on the right.</span>
      </div>
      <Await query={runs}>
        {({ items, total }) => (
          <>
            <Await query={graph}>
              {(graph) => (
                <Table
                  id={id}
                  graph={graph}
                  runs={items.toReversed()}
                  offset={paging.offset}
                  filter={filter}
                />
              )}
            </Await>
            <Pager paging={paging} total={total} />
          </>
        )}
      </Await>
    </>
  );
}

/** A date reaches over the two columns to its left, so the first two have room for one only as the last. */
const isDated = (index: number, count: number) =>
  index === count - 1 || (index >= 2 && (count - 1 - index) % 5 === 0);

const loaded = (results: { data?: Graph }[]) => results.flatMap(({ data }) => data ?? []);

function Table({
  id,
  graph,
  runs,
  offset,
  filter,
}: {
  id: string;
  graph: Graph;
  runs: Column[];
  offset: number;
  filter: string;
}) {
  const { tree, folded, setFolded } = useGroups(graph);
  const versions = [...new Set(runs.map((run) => run.version))].filter((one) => one !== graph.version);
  const others = useQueries({ queries: versions.map((one) => graphQuery(id, one)), combine: loaded });
  const rows = useMemo(
    () => rowsOf(graph, others, tree, folded, filter),
    [graph, others, tree, folded, filter],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW,
    overscan: 5,
  });
  const items = virtual.getVirtualItems();
  const [first, last] = [items[0]?.index ?? 0, items.at(-1)?.index ?? -1];
  const near = rows
    .slice(Math.floor(first / BLOCK) * BLOCK, Math.ceil((last + 1) / BLOCK) * BLOCK)
    .slice(0, 200);
  const cells = useGrid(id, {
    limit: RUNS,
    offset,
    task: near.filter((row) => !row.isGroup).map((row) => row.id),
    group: near.filter((row) => row.isGroup && folded.has(row.id)).map((row) => row.id),
  });
  const filled = new Map(cells.data?.items.map((run) => [run.run_id, run]));
  const { zone } = usePreferences();
  const dates = runs.map((run) => formatTime(run.logical_date, zone));
  const longest = Math.max(1, ...runs.map((run) => milliseconds(run) ?? 0));
  return (
    <div className="fill" ref={scroller}>
      <table className="task-grid" aria-label="Tasks by runs" aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            <th scope="col">
              <span className="longest">{formatDuration(longest)}</span>
            </th>
            {runs.map((run, index) => {
              const took = milliseconds(run) ?? 0;
              const changed = index > 0 && run.version !== runs[index - 1]?.version;
              const words = `${dates[index]}, ${run.state}, ${formatDuration(took)}${changed ? ", a new version" : ""}`;
              return (
                <th key={run.run_id} scope="col" data-changed={changed || undefined}>
                  {isDated(index, runs.length) && <span className="date">{dates[index]?.slice(5)}</span>}
                  <Link href={runUrl(run.run_id)} title={words} aria-label={words} data-state={run.state}>
                    <span className="bar" style={{ height: 2 + (took / longest) * 54 }} />
                    <StateIcon state={run.state} />
                  </Link>
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: first * ROW }} />
          {rows.slice(first, last + 1).map((row, index) => (
            <tr key={`${row.isGroup} ${row.id}`} aria-rowindex={first + index + 2}>
              <th scope="row" style={{ paddingLeft: 20 + row.depth * 16 }}>
                {row.isGroup ? (
                  <button
                    type="button"
                    className="quiet small"
                    aria-expanded={!folded.has(row.id)}
                    onClick={() => setFolded([row.id], !folded.has(row.id))}
                  >
                    <Icon name={folded.has(row.id) ? "right" : "down"} /> {row.name}
                    <span className="faint">{tree.members.get(row.id)?.length}</span>
                  </button>
                ) : row.gone ? (
                  <s title="It is not in the current version">{row.name}</s>
                ) : (
                  <Link href={tabUrl(id, "", { task: row.id })} title={row.id}>
                    {row.name}
                  </Link>
                )}
              </th>
              {runs.map((run, at) => (
                <td key={run.run_id}>
                  <Mark row={row} run={filled.get(run.run_id)} date={dates[at]} />
                </td>
              ))}
            </tr>
          ))}
          <tr style={{ height: (rows.length - last - 1) * ROW }} />
        </tbody>
      </table>
      {rows.length === 0 && <Empty title="No task matches" />}
    </div>
  );
}

function Mark({ row, run, date }: { row: Row; run?: Column; date?: string }) {
  const cell = cellOf(row.isGroup ? run?.groups : run?.tasks, row.id);
  const state = leading(cell?.counts);
  if (!run || !cell || !state) return null;
  const count = total(cell.counts);
  const took = cell.seconds === null ? "" : `, ${formatDuration(cell.seconds * 1000)}`;
  const words = `${row.id}, ${date}: ${count > 1 ? inWords(cell.counts) : stateName(state)}${took}`;
  return (
    <Link href={runUrl(run.run_id, cell.labels[state])} title={words} aria-label={words}>
      <StateIcon state={state} size={14} />
      {count > 1 && !row.isGroup && <small>{count > 99 ? "99+" : count}</small>}
    </Link>
  );
}
