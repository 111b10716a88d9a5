import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { api, IDLE, queries } from "../../api/client";
import { Problem, Refusal } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { PageHeader } from "../../components/Layout";
import { CatchUpDialog, PauseSwitch } from "../../components/PauseSwitch";
import { ScheduleWords } from "../../components/ScheduleWords";
import { Time } from "../../components/Time";
import { TriggerButton } from "../../components/TriggerButton";
import { workflowUrl } from "../../lib/address";
import { useMay } from "../../lib/session";
import { baseName, GRAPH, type TabProps } from "./data";

export function Header({ workflow }: TabProps) {
  const { id, starters } = workflow;
  const params = { path: { id } };
  const mayOperate = useMay("operator");
  const { file, reload, reloading } = useFile(id);
  const actions = mayOperate && (
    <>
      <button
        type="button"
        aria-busy={reloading}
        title="Load its file again"
        onClick={() => reload.mutate({ params })}
      >
        <Icon name="reload" /> Reload
      </button>
      {(workflow.partitioned || starters.some(({ kind }) => kind === "cron" || kind === "delta")) && (
        <Link className="button" href={workflowUrl(id, "backfill")}>
          Backfill…
        </Link>
      )}
      {!workflow.takes_config && !workflow.partitioned && (
        <Link className="button" href={workflowUrl(id, "launch")}>
          Launch…
        </Link>
      )}
      <TriggerButton workflow={workflow} />
    </>
  );
  return (
    <>
      <PageHeader title={id} trail={[["Workflows", "/workflows"]]} actions={actions}>
        <PauseSwitch workflow={workflow} />
        {workflow.tags.map((tag) => (
          <span key={tag} className="tag">
            {tag}
          </span>
        ))}
      </PageHeader>
      <div className="workflow-about muted">
        <div>
          <ScheduleWords starters={starters} />
          {starters.length > 0 && <Due workflow={workflow} />}
        </div>
        <div className="faint">
          <span>
            <Link href={workflowUrl(id, "code")} title={workflow.file}>
              {baseName(workflow.file)}
            </Link>
            {reloading
              ? ", loading…"
              : file && (
                  <>
                    , loaded <Time at={file.loaded_at} relative />
                  </>
                )}
          </span>
          {workflow.defaults && <span>Defaults: {workflow.defaults}</span>}
        </div>
      </div>
      <Refusal error={reload.error} />
      {file && file.errors.length > 0 && (
        <div className="notice danger workflow-faults" role="alert">
          <strong>Its file has errors. This is the last version that loaded.</strong>
          {file.errors.map((fault) => (
            <Problem key={`${fault.line}${fault.message}`} fault={fault} />
          ))}
        </div>
      )}
      {file && file.warnings.length > 0 && (
        <details className="notice warning workflow-faults" open={file.warnings.length === 1}>
          <summary>
            {file.warnings.length === 1 ? "A warning" : `${file.warnings.length} warnings`} from its file
          </summary>
          {file.warnings.map((fault) => (
            <Problem key={`${fault.line}${fault.message}`} fault={fault} />
          ))}
        </details>
      )}
    </>
  );
}

function useFile(id: string) {
  const reload = api.useMutation("post", "/api/workflows/{id}/reload");
  const awaited = (loadedAt?: string | null) =>
    reload.data !== undefined && Date.parse(loadedAt ?? "") < Date.parse(reload.data.asked_at);
  const { data: file } = api.useQuery(
    "get",
    "/api/workflows/{id}/file",
    { params: { path: { id } } },
    { refetchInterval: ({ state }) => (awaited(state.data?.loaded_at) ? 300 : IDLE) },
  );
  const loadedAt = file?.loaded_at;
  const seen = useRef(loadedAt);
  useEffect(() => {
    // A load may change a version's docs and keep its id.
    if (seen.current && seen.current !== loadedAt) {
      for (const path of ["/api/workflows/{id}", GRAPH])
        void queries.invalidateQueries({ queryKey: ["get", path] });
    }
    seen.current = loadedAt;
  }, [loadedAt]);
  return { file, reload, reloading: reload.isPending || awaited(loadedAt) };
}

/** When its next run is, or what holds it. */
function Due({ workflow: { id, paused, unconfirmed_catch_up: catchUp } }: TabProps) {
  const why = api.useQuery(
    "get",
    "/api/workflows/{id}/why",
    { params: { path: { id } } },
    { refetchInterval: IDLE },
  );
  const [asking, setAsking] = useState(false);
  const mayOperate = useMay("operator");
  const reason = why.data?.reason;
  if (paused) return <span>Paused, so nothing is due.</span>;
  if (catchUp) {
    return (
      <span>
        It waits to be told whether to catch up.{" "}
        {mayOperate && (
          <button type="button" className="small" onClick={() => setAsking(true)}>
            Choose…
          </button>
        )}
        {asking && <CatchUpDialog id={id} catchUp={catchUp} onClose={() => setAsking(false)} />}
      </span>
    );
  }
  if (reason?.kind !== "not_due")
    return (
      reason && (
        <span className="clip" title={reason.message}>
          {reason.message}
        </span>
      )
    );
  return (
    <span title={reason.message}>
      Next run <Time at={reason.until} relative />, at <Time at={reason.until} />
    </span>
  );
}
