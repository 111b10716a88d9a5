import { useMemo, useState } from "react";
import type { Schemas } from "../../api/client";
import type { Draft } from "./draft";
import { VirtualList } from "./VirtualList";

type Task = Schemas["Workflow"]["tasks"][number];

export function TaskChoice({ tasks, draft }: { tasks: Task[]; draft: Draft }) {
  const { choice, setChoice } = draft;
  const [search, setSearch] = useState("");
  const chosen = useMemo(() => new Set(choice.tasks), [choice]);
  const included = useMemo(
    () => (choice.upstream ? withUpstream(tasks, chosen) : chosen),
    [tasks, chosen, choice.upstream],
  );
  const words = search.toLowerCase().split(/\s+/);
  const found = tasks
    .map((task) => task.id)
    .filter((id) => words.every((word) => id.toLowerCase().includes(word)));
  const set = (ids: Iterable<string> | null) => setChoice({ ...choice, tasks: ids && [...new Set(ids)] });
  return (
    <>
      <label className="field">
        Tasks
        <select value={choice.tasks ? "some" : "all"} onChange={() => set(choice.tasks ? null : [])}>
          <option value="all">All {tasks.length.toLocaleString()}</option>
          <option value="some">Only some</option>
        </select>
      </label>
      {choice.tasks && (
        <>
          <div className="row">
            <input
              type="search"
              className="wide"
              aria-label="Find tasks"
              placeholder="Find tasks"
              value={search}
              onChange={(event) => setSearch(event.target.value)}
            />
            <button type="button" onClick={() => set([...chosen, ...found])}>
              Add these
            </button>
            <button type="button" onClick={() => set([])}>
              Clear
            </button>
          </div>
          <VirtualList label="Tasks to run" items={found}>
            {(id) => (
              <label className="row">
                <input
                  type="checkbox"
                  checked={chosen.has(id)}
                  onChange={() =>
                    set(chosen.has(id) ? [...chosen].filter((one) => one !== id) : [...chosen, id])
                  }
                />
                <span className="clip" title={id}>
                  {id}
                </span>
                {included.has(id) && !chosen.has(id) && <span className="tag push">runs as upstream</span>}
              </label>
            )}
          </VirtualList>
          <div className="row">
            <label className="row">
              <input
                type="checkbox"
                checked={choice.upstream}
                onChange={() => setChoice({ ...choice, upstream: !choice.upstream })}
              />
              With upstream
            </label>
            <span className="muted number push">
              {included.size.toLocaleString()} of {tasks.length.toLocaleString()} will run
            </span>
          </div>
        </>
      )}
    </>
  );
}

function withUpstream(tasks: Task[], chosen: Set<string>): Set<string> {
  const parents = new Map(tasks.map((task) => [task.id, task.upstream]));
  const reached = new Set(chosen);
  // A set's iteration takes in what is added meanwhile.
  for (const id of reached) for (const parent of parents.get(id) ?? []) reached.add(parent);
  return reached;
}
