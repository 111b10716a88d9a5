import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { useMay } from "../lib/session";
import { Dialog } from "./Dialog";
import { Refusal, RefusalDialog } from "./Feedback";

type Props = {
  workflow: Pick<Schemas["Workflow"], "id" | "paused" | "starters">;
  /** One schedule or sensor. Without it, all are switched. */
  starter?: Schemas["Starter"];
};

/** On means that its schedules and sensors make runs. A workflow that has none gets no switch. */
export function PauseSwitch({ workflow, starter }: Props) {
  const may = useMay("operator");
  const pause = api.useMutation("post", "/api/workflows/{id}/pause");
  const unpause = api.useMutation("post", "/api/workflows/{id}/unpause");
  const paused = (starter ?? workflow).paused;
  // What was asked for shows at once, and until the page has heard of it.
  const [asked, setAsked] = useState<boolean | null>(null);
  if (asked === paused) setAsked(null);
  if (workflow.starters.length === 0) return null;

  const shown = asked ?? paused;
  const catchUp = unpause.data?.unconfirmed_catch_up;
  const error = pause.error ?? unpause.error;

  function toggle() {
    setAsked(!shown);
    (shown ? unpause : pause).mutate(
      { params: { path: { id: workflow.id } }, body: { starter: starter?.name } },
      { onError: () => setAsked(null) },
    );
  }

  function close() {
    setAsked(null);
    pause.reset();
    unpause.reset();
  }

  return (
    <>
      <input
        type="checkbox"
        role="switch"
        checked={!shown}
        aria-checked={!shown}
        aria-label={`Run ${starter?.name ?? workflow.id} automatically`}
        title={shown ? "Paused" : "On"}
        disabled={!may}
        onChange={toggle}
      />
      {catchUp && (
        <CatchUpDialog id={workflow.id} starter={starter?.name} catchUp={catchUp} onClose={close} />
      )}
      <RefusalDialog title={`${workflow.id} was not switched`} error={error} onClose={close} />
    </>
  );
}

type CatchUpProps = { id: string; starter?: string; catchUp: Schemas["CatchUp"]; onClose: () => void };

/** The schedule is on, and waits for this answer. Closing without one leaves it waiting. */
export function CatchUpDialog({ id, starter, catchUp, onClose }: CatchUpProps) {
  const pause = api.useMutation("post", "/api/workflows/{id}/pause", { onSuccess: onClose });
  const unpause = api.useMutation("post", "/api/workflows/{id}/unpause", { onSuccess: onClose });
  const params = { path: { id } };
  const answer = (all: boolean) => () => unpause.mutate({ params, body: { starter, catch_up: all } });
  const runs = `${catchUp.exact ? "" : "about "}${catchUp.runs.toLocaleString()} runs`;
  return (
    <Dialog title={`Catch up on ${id}?`} onClose={onClose}>
      <div className="stack">
        <p>
          Catching up on every interval that has passed would make <strong>{runs}</strong>. It makes none
          until you choose.
        </p>
        <p className="muted">
          The file does not set <code>catchup</code>, and Airflow 2 would catch up. Set it there, and you will
          not be asked again.
        </p>
        <Refusal error={pause.error ?? unpause.error} />
        <footer>
          <button type="button" onClick={() => pause.mutate({ params, body: { starter } })}>
            Keep it paused
          </button>
          <button type="button" onClick={answer(true)}>
            Make {runs}
          </button>
          <button type="button" className="primary" onClick={answer(false)}>
            Only the latest
          </button>
        </footer>
      </div>
    </Dialog>
  );
}
