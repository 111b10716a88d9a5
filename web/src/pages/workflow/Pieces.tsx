/** What is drawn on the graph. */

import { Icon } from "../../components/Icon";
import { StateIcon } from "../../components/State";
import { type Cell, inWords, leading, type Task, total } from "./data";
import type { Port } from "./drawing";

type TaskProps = {
  name: string;
  task: Task;
  inputs: Port[];
  outputs: Port[];
  cell?: Cell;
  selected: boolean;
  onSelect: () => void;
};

export function TaskBox({ name, task, inputs, outputs, cell, selected, onSelect }: TaskProps) {
  const state = leading(cell?.counts);
  // Until its copies exist, a mapped task is one row that bears its own id.
  const counts = state && cell?.labels[state] !== task.id ? cell?.counts : undefined;
  const copies = counts ? `${counts.success ?? 0}/${total(counts)}` : `× ${task.copies ?? "n"}`;
  return (
    <button
      type="button"
      className="piece"
      data-task={task.id}
      data-state={state}
      data-mapped={task.mapped}
      aria-pressed={selected}
      title={task.id}
      onClick={onSelect}
    >
      <span className="piece-head">
        {state && <StateIcon state={state} />}
        <span className="piece-words">
          <strong className="clip">{name}</strong>
          <small>
            <span className="clip">{task.role ?? task.kind}</span>
            {task.takes_config && <span className="tag">config</span>}
            {task.mapped && (
              <span className="tag number" title={counts ? inWords(counts) : "Mapped"}>
                {copies}
              </span>
            )}
          </small>
        </span>
      </span>
      {inputs.length + outputs.length > 0 && (
        <span className="ports">
          <Ports ports={inputs} />
          <Ports ports={outputs} />
        </span>
      )}
    </button>
  );
}

const Ports = ({ ports }: { ports: Port[] }) => (
  <span>
    {ports.map(({ name, type }) => (
      <span key={name} className="clip">
        {name} <span className="faint">{type}</span>
      </span>
    ))}
  </span>
);

type GroupProps = {
  name: string;
  size: number;
  counts: Cell["counts"];
  folded: boolean;
  onToggle: () => void;
};

export function GroupBox({ name, size, counts, folded, onToggle }: GroupProps) {
  const state = leading(counts);
  return (
    <button
      type="button"
      className={folded ? "piece folded" : "quiet small frame-name"}
      data-state={state}
      aria-expanded={!folded}
      title={inWords(counts)}
      onClick={onToggle}
    >
      <span className="piece-head">
        <Icon name={folded ? "right" : "down"} />
        <span className="piece-words">
          <strong className="clip">{name}</strong>
          {folded && <small>{size === 1 ? "1 task" : `${size.toLocaleString()} tasks`}</small>}
        </span>
        {folded && state && <StateIcon state={state} />}
      </span>
    </button>
  );
}
