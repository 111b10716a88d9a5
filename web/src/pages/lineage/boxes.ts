/** Turns lineage into shapes and edges. The sizes here are those of marks.css. */

import type { Schemas } from "../../api/client";
import type { Edge, Shape } from "../../components/canvas/layout";
import { datasetWords, isAsset } from "../../lib/datasets";

export type Origin = Schemas["LineageEdge"]["origins"][number];
export type Node = Schemas["LineageNode"];
export type Job = Schemas["JobName"];
export type NodeShape = Shape & { node: Node };
export type TableShape = Shape & { dataset: Schemas["DatasetName"]; columns: Schemas["ColumnNode"][] };

const HEAD = 44;
const ROW = 22;
/** It has room for its status. */
export const ASSET_WIDTH = 200;

/** The surest comes first. */
export const ORIGINS: Record<Origin, string> = {
  observed: "The task's Python code was seen doing it",
  parsed: "A SQL operator or hook ran it",
  declared: "The workflow says so",
  received: "An event from outside says so",
};

export const edgeKind = (origins: Origin[]) =>
  (Object.keys(ORIGINS) as Origin[]).find((one) => origins.includes(one));

export const jobWords = ({ namespace, name, workflow, task }: Job) => ({
  name: task ?? name,
  place: task ? (workflow as string) : workflow ? "workflow" : namespace,
});

export function boxSize({ name, place }: { name: string; place: string }, atLeast = 0) {
  const wanted = Math.max(name.length * 7.6, Math.min(place.length, 30) * 5.9) + 50;
  return { width: Math.round(Math.min(Math.max(wanted, atLeast, 120), 320)), height: HEAD };
}

/** A dataset that came in another task's value is drawn as coming through that task, if it is there. */
export function nodeDrawing({ nodes, edges }: Schemas["LineageGraph"]): [NodeShape[], Edge[]] {
  const named = new Map(nodes.map((node) => [node.id, node]));
  const tasks = new Map(nodes.map((node) => [`${node.workflow}\n${node.task}`, node.id]));
  const pairs = new Set(edges.map((edge) => `${edge.source} ${edge.target}`));
  const drawn = new Map<string, Edge>();
  for (const { source, target, origins, via } of edges) {
    const givers = via
      .flatMap((task) => tasks.get(`${named.get(target)?.workflow}\n${task}`) ?? [])
      .filter((giver) => giver !== target && pairs.has(`${source} ${giver}`));
    const kind = givers.length ? "data" : edgeKind(origins);
    for (const from of givers.length ? givers : [source])
      drawn.set(`${from} ${target}`, { from, to: target, fromY: HEAD / 2, toY: HEAD / 2, kind });
  }
  const words = (node: Node) => (node.kind === "job" ? jobWords(node) : datasetWords(node));
  // By name, so that the boxes keep their places from one answer to the next.
  const shapes = nodes
    .toSorted((a, b) => a.name.localeCompare(b.name))
    .map((node) => ({ id: node.id, node, ...boxSize(words(node), isAsset(node) ? ASSET_WIDTH : 0) }));
  return [shapes, [...drawn.values()]];
}

export const EVERY_COLUMN = "*";

export const columnWords = (column: string) => (column === EVERY_COLUMN ? "its rows" : column);

export const howWords = ({ transformations }: Schemas["ColumnEdge"]) =>
  [...new Set(transformations.map((one) => (one.subtype ?? one.type).toLowerCase().replace("_", " ")))].join(
    ", ",
  );

export function columnDrawing(graph: Schemas["ColumnGraph"]): [TableShape[], Edge[]] {
  const columns = Map.groupBy(graph.columns, (one) => one.dataset);
  const heights = new Map<string, number>();
  const shapes = graph.datasets.map((dataset): TableShape => {
    const isLast = ({ column }: Schemas["ColumnNode"]) => Number(column === EVERY_COLUMN);
    const own = (columns.get(dataset.id) ?? []).toSorted((a, b) => isLast(a) - isLast(b));
    let widest = 0;
    own.forEach(({ column, type }, row) => {
      heights.set(`${dataset.id} ${column}`, HEAD + 3 + (row + 0.5) * ROW);
      widest = Math.max(widest, (columnWords(column).length + (type?.length ?? 0)) * 7.3 + 44);
    });
    const { width } = boxSize(datasetWords(dataset), widest);
    return { id: dataset.id, dataset, columns: own, width, height: HEAD + 7 + own.length * ROW };
  });
  const height = ({ dataset, column }: Schemas["ColumnName"]) =>
    heights.get(`${dataset} ${column}`) as number;
  const edges = graph.edges.map(({ source, target, transformations: how }): Edge => {
    const steers =
      target.column === EVERY_COLUMN || (how.length > 0 && how.every((one) => one.type === "INDIRECT"));
    const kind = steers ? "steers" : "feeds";
    return { from: source.dataset, to: target.dataset, fromY: height(source), toY: height(target), kind };
  });
  return [shapes, edges];
}
