import { useMemo, useState } from "react";
import { Link } from "wouter";
import { api, IDLE, type Schemas } from "../../api/client";
import { Canvas } from "../../components/canvas/Canvas";
import { layOut } from "../../components/canvas/layout";
import { Await, Empty } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { nodeUrl, useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import { datasetWords } from "../../lib/datasets";
import { columnDrawing, columnWords, EVERY_COLUMN, howWords, type TableShape } from "./boxes";
import { BoxHead, Legend, type Linked, NodeLink } from "./Marks";
import type { Dataset } from "./Panels";
import { Cut, useReach } from "./Reach";

type Graph = Schemas["ColumnGraph"];

/** It keeps the depth and the direction. */
function followUrl({ dataset, column }: { dataset: string; column?: string }) {
  const params = new URLSearchParams(location.search);
  if (column === undefined) params.delete("column");
  else params.set("column", column);
  return `${nodeUrl(dataset, "columns")}?${params}`;
}

/** Where one column of a dataset comes from and goes to, or all of them. */
export default function ColumnsTab({ node }: { node: Dataset }) {
  const { reach, controls } = useReach();
  const [column, choose] = useParam("column");
  const query = api.useQuery(
    "get",
    "/api/lineage/columns",
    { params: { query: { dataset: node.id, column: column || undefined, ...reach } } },
    { refetchInterval: IDLE },
  );
  const names = new Set([...node.fields.map((field) => field.name), ...node.traced_columns, column]);
  names.delete("");
  if (names.size === 0) {
    return (
      <Empty title="Its columns are not known">
        Columns are followed through SQL, and through outside events that tell of them. For other code,{" "}
        <Link href={nodeUrl(node.id)}>the graph</Link> shows whole tables and files.
      </Empty>
    );
  }
  return (
    <>
      <div className="toolbar">
        <select
          className="column-choice"
          aria-label="Column"
          value={column}
          onChange={(event) => choose(event.target.value)}
        >
          <option value="">All columns</option>
          {[...names].map((name) => (
            <option key={name} value={name}>
              {columnWords(name)}
            </option>
          ))}
        </select>
        {controls}
        {query.data?.cut ? (
          <Cut shown={count(query.data.columns.length, "column")} />
        ) : (
          <span className="faint">Select a column to follow it</span>
        )}
      </div>
      <Await query={query}>
        {(graph) => (
          <Drawn key={JSON.stringify([reach, column])} start={node} column={column} graph={graph} />
        )}
      </Await>
    </>
  );
}

function Drawn({ start, column, graph }: { start: Linked; column: string; graph: Graph }) {
  const layout = useMemo(() => layOut(...columnDrawing(graph)), [graph]);
  const [reveal] = useState({ id: start.id });
  const draw = ({ dataset, columns }: TableShape) => {
    const { icon, name, place } = datasetWords(dataset);
    const isStart = dataset.id === start.id;
    return (
      <section className="column-table" aria-label={dataset.name} data-start={isStart || undefined}>
        <Link href={followUrl({ dataset: dataset.id })} title={`${dataset.name}\n${dataset.namespace}`}>
          <BoxHead mark={<Icon name={icon} />} name={name} place={place} />
        </Link>
        {columns.map((one) => (
          <Link
            key={one.column}
            className="column"
            href={followUrl(one)}
            title={
              one.column === EVERY_COLUMN ? "Which rows it has, as a filter or a join decides" : one.column
            }
            aria-current={(isStart && one.column === column) || undefined}
          >
            {one.column === EVERY_COLUMN ? (
              <i className="faint">{columnWords(one.column)}</i>
            ) : (
              <span className="clip">{one.column}</span>
            )}
            <span className="faint clip">{one.type}</span>
          </Link>
        ))}
      </section>
    );
  };
  return (
    <div className="beside">
      <Canvas
        label={`The columns of ${start.name}`}
        layout={layout}
        draw={draw}
        stateOf={() => undefined}
        reveal={reveal}
      >
        <Legend edges={layout.edges} />
      </Canvas>
      {(column || graph.untraced.length > 0) && <InWords start={start} column={column} graph={graph} />}
    </div>
  );
}

function InWords({ start, column, graph }: { start: Linked; column: string; graph: Graph }) {
  const nodes = new Map([...graph.datasets, ...graph.jobs].map((one) => [one.id, one as Linked]));
  const short = (id: string) => datasetWords(nodes.get(id) as Linked).name;
  const steps = (title: string, name: string, near: "source" | "target", far: "source" | "target") => {
    const own = graph.edges.filter((edge) => edge[near].dataset === start.id && edge[near].column === name);
    return (
      own.length > 0 && (
        <section className="uses" aria-label={title}>
          <h3>{title}</h3>
          <ul>
            {own.map((edge) => (
              <li key={JSON.stringify([edge[far], edge.job])}>
                <Link href={followUrl(edge[far])}>
                  {edge[far].column === EVERY_COLUMN
                    ? `The rows of ${short(edge[far].dataset)}`
                    : `${short(edge[far].dataset)}.${edge[far].column}`}
                </Link>
                <small>
                  {howWords(edge)} in{" "}
                  <Link href={nodeUrl(edge.job, "details")}>{nodes.get(edge.job)?.name}</Link>
                </small>
              </li>
            ))}
          </ul>
        </section>
      )
    );
  };
  return (
    <aside className="side-panel stack" aria-label="Column">
      {column && (
        <>
          <h2>{columnWords(column)}</h2>
          {graph.edges.length === 0 && <p className="muted">No other column is known to be linked to it.</p>}
          {steps("Comes from", column, "target", "source")}
          {column !== EVERY_COLUMN && steps("Its rows depend on", EVERY_COLUMN, "target", "source")}
          {steps("Goes to", column, "source", "target")}
        </>
      )}
      {graph.untraced.length > 0 && (
        <section className="uses" aria-label="Not followed">
          <h3>Not followed</h3>
          <p className="muted">These jobs do not tell which columns they use, so they may use any.</p>
          <ul>
            {graph.untraced.map(({ job, dataset, writes }) => (
              <li key={`${job} ${dataset} ${writes}`}>
                <NodeLink node={nodes.get(job) as Linked} />
                <small>
                  {writes ? "writes" : "reads"} {short(dataset)}
                </small>
              </li>
            ))}
          </ul>
        </section>
      )}
    </aside>
  );
}
