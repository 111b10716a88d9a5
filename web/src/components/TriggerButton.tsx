import { Link, useLocation } from "wouter";
import { api, type Schemas } from "../api/client";
import { runUrl, workflowUrl } from "../lib/address";
import { useMay } from "../lib/session";
import { RefusalDialog } from "./Feedback";
import { Icon } from "./Icon";

type Props = { workflow: Pick<Schemas["Workflow"], "id" | "takes_config" | "partitioned">; small?: boolean };

/** Starts a run and opens it; or, if there is config or a partition to give, opens the launchpad. A viewer gets none. */
export function TriggerButton({ workflow: { id, takes_config, partitioned }, small }: Props) {
  const [, navigate] = useLocation();
  const trigger = api.useMutation("post", "/api/workflows/{id}/trigger");
  if (!useMay("operator")) return null;
  const look = { className: small ? "button quiet small" : "button primary", "aria-label": `Run ${id}` };
  if (takes_config || partitioned) {
    return (
      <Link href={workflowUrl(id, "launch")} {...look}>
        <Icon name="play" /> Run…
      </Link>
    );
  }
  const start = () =>
    trigger.mutate(
      { params: { path: { id } }, body: {} },
      { onSuccess: (run) => navigate(runUrl(run.run_id)) },
    );
  return (
    <>
      <button type="button" disabled={trigger.isPending} onClick={start} {...look}>
        <Icon name="play" /> Run
      </button>
      <RefusalDialog title={`${id} was not started`} error={trigger.error} onClose={trigger.reset} />
    </>
  );
}
