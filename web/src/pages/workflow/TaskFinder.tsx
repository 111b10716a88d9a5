import { type KeyboardEvent, useId, useState } from "react";
import type { Task } from "./data";

const MOST = 12;

export function TaskFinder({
  tasks,
  label,
  onFind,
}: {
  tasks: Task[];
  label: string;
  onFind: (task: Task) => void;
}) {
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const list = useId();
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = words.length
    ? tasks.filter(({ id, title = "" }) =>
        words.every((word) => `${id} ${title}`.toLowerCase().includes(word)),
      )
    : [];
  const shown = matches.sort((a, b) => a.id.length - b.id.length).slice(0, MOST);
  const choose = (task?: Task) => {
    if (!task) return;
    onFind(task);
    setText("");
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    if (step !== undefined && shown.length) {
      event.preventDefault();
      setActive((active + step) % shown.length);
    } else if (event.key === "Enter") choose(shown[active]);
  };
  return (
    <div className="finder">
      <input
        type="search"
        role="combobox"
        aria-label={label}
        placeholder={label}
        aria-expanded={words.length > 0}
        aria-controls={list}
        aria-activedescendant={shown.length ? `${list}${active}` : undefined}
        value={text}
        onChange={(event) => {
          setText(event.target.value);
          setActive(0);
        }}
        onKeyDown={onKeyDown}
      />
      {words.length > 0 && (
        <div id={list} role="listbox" aria-label="Tasks" className="card">
          {shown.map((task, index) => (
            <div
              key={task.id}
              id={`${list}${index}`}
              role="option"
              tabIndex={-1}
              aria-selected={index === active}
              className="clip"
              onMouseDown={() => choose(task)}
            >
              {task.id}
            </div>
          ))}
          {matches.length === 0 && <div className="faint">No task has such a name.</div>}
          {matches.length > MOST && (
            <div className="faint">and {(matches.length - MOST).toLocaleString()} more</div>
          )}
        </div>
      )}
    </div>
  );
}
