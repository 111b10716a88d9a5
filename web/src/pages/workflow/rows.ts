import { type Graph, shortName, type Task } from "./data";
import type { Groups } from "./groups";

export type Row = { id: string; name: string; depth: number; isGroup?: boolean; gone?: boolean };

type Branch = Map<string | Task, Branch | null>;

/** The grid's rows: each group where its first task is, and last the tasks that only other versions have. */
export function rowsOf(
  graph: Graph,
  others: Graph[],
  tree: Groups["tree"],
  folded: Set<string>,
  filter: string,
): Row[] {
  const current = new Set(graph.tasks.map(({ id }) => id));
  const gone = [...new Set(others.flatMap((other) => other.tasks.map(({ id }) => id)))]
    .filter((id) => !current.has(id))
    .map((id): Row => ({ id, name: id, depth: 0, gone: true }));
  if (filter) {
    const all = [...graph.tasks.map(({ id }): Row => ({ id, name: id, depth: 0 })), ...gone];
    return all.filter(({ id }) => id.toLowerCase().includes(filter.toLowerCase()));
  }
  const root: Branch = new Map();
  for (const task of graph.tasks) {
    let branch = root;
    for (const group of tree.path(task.group)) {
      if (!branch.has(group)) branch.set(group, new Map());
      branch = branch.get(group) as Branch;
    }
    branch.set(task, null);
  }
  const list = (branch: Branch, depth: number, parent?: string): Row[] =>
    [...branch].flatMap(([key, inner]) =>
      typeof key === "string"
        ? [
            { id: key, name: shortName(key, parent), depth, isGroup: true },
            ...(inner && !folded.has(key) ? list(inner, depth + 1, key) : []),
          ]
        : [{ id: key.id, name: shortName(key.id, parent), depth }],
    );
  return [...list(root, 0), ...gone];
}
