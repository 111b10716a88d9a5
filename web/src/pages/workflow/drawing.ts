/** Turns a version's graph into shapes and edges. The sizes here are those of pieces.css. */

import type { Schemas } from "../../api/client";
import type { Edge, Shape } from "../../components/canvas/layout";
import { datasetWords } from "../../lib/datasets";
import { boxSize, edgeKind } from "../lineage/boxes";
import { type Graph, shortName, type Task } from "./data";
import type { Groups } from "./groups";

export type Port = { name: string; type: string | null };
export type Piece = Shape & { name: string } & (
    | { task: Task; inputs: Port[]; outputs: Port[] }
    | { group: string }
    | { dataset: Schemas["TaskDataset"] }
  );

export type Datasets = Schemas["WorkflowDatasets"];

const HEAD = 44;
const PORT = 20;

/** A task and a group may have the same id. */
export const groupKey = (id: string) => `group ${id}`;

const portWidth = (ports: Port[]) =>
  ports.reduce((most, { name, type }) => Math.max(most, (name.length + (type?.length ?? 0)) * 6.7 + 24), 0);

export function drawing(
  graph: Graph,
  tree: Groups["tree"],
  folded: Set<string>,
  datasets?: Datasets,
): [Piece[], Edge[]] {
  const pieces = new Map<string, Piece>();
  const shownAs = new Map<string, Piece>();
  const used = new Set(
    graph.tasks.flatMap((task) => task.inputs?.flatMap((one) => one.sources.map(([id]) => id)) ?? []),
  );
  for (const task of graph.tasks) {
    let parent: string | undefined;
    let hider: Piece | undefined;
    for (const group of tree.path(task.group)) {
      const [id, name] = [groupKey(group), shortName(group, parent)];
      const width = Math.min(Math.max(name.length * 7.8 + 70, 150), 320);
      if (!pieces.has(id))
        pieces.set(id, { id, name, group, parent: parent && groupKey(parent), width, height: HEAD });
      if (folded.has(group)) {
        hider = pieces.get(id);
        break;
      }
      parent = group;
    }
    const piece = hider ?? taskPiece(task, used.has(task.id));
    pieces.set(piece.id, piece);
    shownAs.set(task.id, piece);
  }

  const labels = new Map(graph.labels.map((one) => [`${one.upstream}\n${one.downstream}`, one.text]));
  const edges = new Map<string, Edge>();
  for (const task of graph.tasks) {
    const to = shownAs.get(task.id) as Piece;
    const join = (source: string, output?: string, input?: string) => {
      const from = shownAs.get(source);
      if (!from || from === to) return;
      const [fromY, toY] = [height(from, "outputs", output), height(to, "inputs", input)];
      const key = `${from.id}\n${fromY}\n${to.id}\n${toY}`;
      const label = labels.get(`${source}\n${task.id}`) ?? edges.get(key)?.label;
      edges.set(key, {
        from: from.id,
        to: to.id,
        fromY,
        toY,
        label,
        kind: input === undefined ? "order" : "data",
      });
    };
    const fed = new Set<string>();
    for (const input of task.inputs ?? []) {
      for (const [source = "", output] of input.sources) {
        fed.add(source);
        join(source, output, input.name);
      }
    }
    for (const source of task.upstream ?? []) if (!fed.has(source)) join(source);
  }
  const [more, joins] = datasets ? datasetDrawing(graph, shownAs, datasets) : [[], []];
  return [
    [...pieces.values(), ...more],
    [...edges.values(), ...joins],
  ];
}

/** A dataset that is written after it was read is drawn again, or it would turn the tasks' order around. */
function datasetDrawing(graph: Graph, shownAs: Map<string, Piece>, found: Datasets): [Piece[], Edge[]] {
  const named = new Map(found.datasets.map((one) => [one.id, one]));
  // What a value brought has an edge already: the one between the two tasks.
  const uses = Map.groupBy(
    found.edges.filter((use) => use.via.length === 0),
    (use) => use.task,
  );
  const latest = new Map<string, { piece: Piece; read: boolean }>();
  const pieces: Piece[] = [];
  const edges = new Map<string, Edge>();
  for (const { id } of graph.tasks) {
    const task = shownAs.get(id) as Piece;
    for (const use of (uses.get(id) ?? []).toSorted((a, b) => Number(a.writes) - Number(b.writes))) {
      let drawn = latest.get(use.dataset);
      if (!drawn || (use.writes && drawn.read)) {
        const dataset = named.get(use.dataset) as Schemas["TaskDataset"];
        const words = datasetWords(dataset);
        const key = `dataset ${dataset.id}${drawn ? ` ${pieces.length}` : ""}`;
        drawn = { piece: { id: key, name: words.name, dataset, ...boxSize(words) }, read: false };
        latest.set(use.dataset, drawn);
        pieces.push(drawn.piece);
      }
      drawn.read ||= !use.writes;
      const [from, to] = use.writes ? [task.id, drawn.piece.id] : [drawn.piece.id, task.id];
      edges.set(`${from}\n${to}`, { from, to, fromY: HEAD / 2, toY: HEAD / 2, kind: edgeKind(use.origins) });
    }
  }
  return [pieces, [...edges.values()]];
}

function taskPiece(task: Task, feeds: boolean): Piece {
  const inputs = task.inputs ?? [];
  // Nearly every task has one output. It is worth a row if it is read, or says something.
  const { outputs: all = [] } = task;
  const outputs = feeds || all.length > 1 || all[0]?.type ? all : [];
  const name = task.title ?? shortName(task.id, task.group);
  const rows = Math.max(inputs.length, outputs.length);
  const badges = (task.takes_config ? 52 : 0) + (task.mapped ? 70 : 0);
  const wanted = Math.max(
    name.length * 7.8 + 48,
    (task.kind?.length ?? 0) * 6.4 + 44 + badges,
    portWidth(inputs) + portWidth(outputs),
  );
  return {
    id: task.id,
    parent: task.group && groupKey(task.group),
    width: Math.round(Math.min(Math.max(wanted, 130), 380)),
    height: HEAD + (rows && rows * PORT + 6),
    name,
    task,
    inputs,
    outputs,
  };
}

function height(piece: Piece, side: "inputs" | "outputs", port?: string): number {
  const row = "task" in piece ? piece[side].findIndex(({ name }) => name === port) : -1;
  return row < 0 ? HEAD / 2 : HEAD + 3 + (row + 0.5) * PORT;
}
