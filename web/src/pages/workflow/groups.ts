import { useMemo } from "react";
import { useParam } from "../../lib/address";
import type { Graph } from "./data";

/** Which groups are folded. The URL lists those that are not as they were at first. */
export function useGroups(graph: Graph, foldedAtFirst = false) {
  const [toggled, setToggled] = useParam("toggled");
  const tree = useMemo(() => {
    const parents = new Map(graph.groups.map((group) => [group.id, group.parent]));
    /** A group and those that hold it, outermost first. */
    const path = (group?: string | null): string[] => (group ? [...path(parents.get(group)), group] : []);
    const members = new Map<string, string[]>(graph.groups.map((group) => [group.id, []]));
    for (const task of graph.tasks) for (const group of path(task.group)) members.get(group)?.push(task.id);
    return { path, members };
  }, [graph]);
  const folded = useMemo(() => {
    const listed = new Set(toggled.split(","));
    return new Set([...tree.members.keys()].filter((id) => listed.has(id) !== foldedAtFirst));
  }, [tree, toggled, foldedAtFirst]);
  const setFolded = (ids: string[], fold: boolean) => {
    const chosen = new Set(ids);
    const differs = (id: string) => (chosen.has(id) ? fold : folded.has(id)) !== foldedAtFirst;
    setToggled([...tree.members.keys()].filter(differs).join(","));
  };
  return { tree, folded, setFolded };
}

export type Groups = ReturnType<typeof useGroups>;
