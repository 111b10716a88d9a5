/** Each change to a run first shows what it will touch. */

import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, type Schemas } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { Await, Refusal } from "../../components/Feedback";
import { StateIcon, stateName } from "../../components/State";
import { count } from "../../lib/amounts";
import { useRun } from "./run";

const LISTED = 200;

const EDITS = {
  cancel: {
    verb: "Cancel",
    effect: "What is running is stopped. Teardowns still run, unless you cancel again.",
  },
  retry: {
    verb: "Retry",
    effect: "What failed, and all that follows from it, runs again with the newest code.",
  },
  clear: { verb: "Clear", effect: "Cleared tasks lose their values, and run again with the newest code." },
  mark: { verb: "Mark", effect: "A marked task does not run. What its failure held up then runs." },
};
const WIDER = { upstream: "Upstream too", downstream: "Downstream too", only_failed: "Only what failed" };

type Props = { edit: keyof typeof EDITS; task?: string };

/** Its dialog stays when the button is hidden, as when the run ends while someone is deciding. */
export function EditButton(props: Props & { className?: string; hidden?: boolean; children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      {!props.hidden && (
        <button type="button" className={props.className} onClick={() => setOpen(true)}>
          {props.children}
        </button>
      )}
      {open && <EditDialog edit={props.edit} task={props.task} onClose={() => setOpen(false)} />}
    </>
  );
}

function EditDialog({ edit, task, onClose }: Props & { onClose: () => void }) {
  const params = { path: { id: useRun().id } };
  const [wider, setWider] = useState({ upstream: false, downstream: edit === "clear", only_failed: false });
  const [state, setState] = useState<Schemas["Marking"]["state"]>("success");
  const chooses = edit === "clear" || edit === "mark";
  const body = {
    ...(chooses && { ...wider, tasks: task ? [task] : null }),
    ...(edit === "mark" && { state }),
  };
  const path = `/api/runs/{id}/${edit}` as "/api/runs/{id}/clear";
  const plan = api.useQuery(
    "post",
    path,
    { params, body: { ...body, dry_run: true } },
    { gcTime: 0, placeholderData: keepPreviousData },
  );
  const apply = api.useMutation("post", path, { onSuccess: onClose });
  const touched = plan.data?.touched;
  const ready =
    touched && !plan.isPlaceholderData && !plan.error && (touched.length > 0 || edit === "cancel");
  const { verb, effect } = EDITS[edit];
  const options = (Object.keys(WIDER) as (keyof typeof WIDER)[]).filter(
    (one) => task || one === "only_failed",
  );

  return (
    <Dialog title={`${verb} ${task ?? "this run"}`} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          apply.mutate({ params, body });
        }}
      >
        <p className="muted">{effect}</p>
        {chooses && (
          <div className="row run-options">
            {edit === "mark" && (
              <select
                aria-label="Mark as"
                value={state}
                onChange={(event) => setState(event.target.value as typeof state)}
              >
                <option>success</option>
                <option>failed</option>
                <option>skipped</option>
              </select>
            )}
            {options.map((option) => (
              <label key={option}>
                <input
                  type="checkbox"
                  checked={wider[option]}
                  onChange={(event) => setWider({ ...wider, [option]: event.target.checked })}
                />{" "}
                {WIDER[option]}
              </label>
            ))}
          </div>
        )}
        <div className="run-touched" aria-busy={plan.isFetching}>
          <Await query={plan.error ? { error: plan.error } : plan}>
            {(data) => <Touched tasks={data.touched} />}
          </Await>
        </div>
        <Refusal error={apply.error} />
        <footer>
          <button type="button" onClick={onClose}>
            Close
          </button>
          <button type="submit" className="primary" disabled={!ready || apply.isPending}>
            {edit === "cancel" ? "Cancel the run" : `${verb} ${count(touched?.length ?? 0, "task")}`}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function Touched({ tasks }: { tasks: Schemas["TaskSummary"][] }) {
  if (!tasks.length) return <p className="muted">This touches no task.</p>;
  return (
    <ul aria-label="Tasks that this touches">
      {tasks.slice(0, LISTED).map((task) => (
        <li key={task.label} className="row">
          <StateIcon state={task.state} />
          <span className="clip">{task.label}</span>
          <span className="push faint number" aria-hidden>
            {stateName(task.state)}
          </span>
        </li>
      ))}
      {tasks.length > LISTED && (
        <li className="muted">and {(tasks.length - LISTED).toLocaleString()} more</li>
      )}
    </ul>
  );
}
