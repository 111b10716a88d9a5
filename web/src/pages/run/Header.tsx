import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { Await } from "../../components/Feedback";
import { PageHeader } from "../../components/Layout";
import { isActive, StateBadge } from "../../components/State";
import { Duration, Time } from "../../components/Time";
import { workflowUrl } from "../../lib/address";
import { useMay } from "../../lib/session";
import { EditButton } from "./Edits";
import { useRun } from "./run";

export function Header() {
  const { id, run, version, stopping } = useRun();
  const [showsConfig, showConfig] = useState(false);
  const active = isActive(run.state);
  const actions = (
    <>
      <button type="button" className="quiet" onClick={() => showConfig(true)}>
        Config
      </button>
      <Link className="button quiet" href={`${workflowUrl(run.workflow, "code")}?version=${version}`}>
        Code
      </Link>
      {useMay("operator") && (
        <>
          <Link className="button" href={`${workflowUrl(run.workflow, "launch")}?from=${id}`}>
            Launch again
          </Link>
          <EditButton edit="clear">Clear all</EditButton>
          <EditButton edit="cancel" className="danger" hidden={!active}>
            Cancel run
          </EditButton>
          <EditButton edit="retry" className="primary" hidden={active || run.state === "success"}>
            Retry from failure
          </EditButton>
        </>
      )}
    </>
  );
  return (
    <>
      <PageHeader
        title={`Run ${id.slice(0, 8)}`}
        trail={[[run.workflow, workflowUrl(run.workflow)]]}
        actions={actions}
      >
        <span role="status" aria-label="State of the run">
          <StateBadge state={run.state} />
        </span>
        {active && stopping && <span className="muted">Stopping…</span>}
        {run.reason && <span className="muted">{run.reason}</span>}
      </PageHeader>
      <dl className="run-facts">
        <Fact name="Trigger">
          {run.backfill === null ? (
            run.trigger
          ) : (
            <Link href={`/backfills/${run.backfill}`}>backfill {run.backfill}</Link>
          )}
          {!run.served && ", from the command line"}
        </Fact>
        {run.partition !== null && <Fact name="Partition">{run.partition}</Fact>}
        <Fact name="Started">
          <Time at={run.started_at} precision="second" />
        </Fact>
        {run.interval_start === run.interval_end ? (
          <Fact name="Logical date">
            <Time at={run.logical_date} />
          </Fact>
        ) : (
          <Fact name="Interval">
            <Time at={run.interval_start} /> to <Time at={run.interval_end} />
          </Fact>
        )}
        <Fact name="Name">{run.name}</Fact>
        {Object.keys(run.tags).length > 0 && (
          <Fact name="Tags">
            {Object.entries(run.tags).map(([key, value]) => (
              <span key={key} className="tag">
                {value ? `${key}: ${value}` : key}
              </span>
            ))}
          </Fact>
        )}
        <Fact name="Duration">
          <Duration from={run.started_at} to={run.ended_at} />
        </Fact>
      </dl>
      {showsConfig && (
        <Dialog title="The run's config" onClose={() => showConfig(false)}>
          <Config />
        </Dialog>
      )}
    </>
  );
}

const Fact = ({ name, children }: { name: string; children: ReactNode }) => (
  <div>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </div>
);

function Config() {
  const query = api.useQuery("get", "/api/runs/{id}/config", { params: { path: { id: useRun().id } } });
  return (
    <form method="dialog" className="stack">
      <Await query={query}>
        {({ config, masked }) => (
          <>
            {Object.keys(config).length ? (
              <pre className="run-block">{JSON.stringify(config, null, 2)}</pre>
            ) : (
              <p className="muted">It was given none, so the workflow's defaults apply.</p>
            )}
            {masked.length > 0 && (
              <p className="muted">
                Secrets are masked in {masked.map((path) => path.join(".")).join(", ")}.
              </p>
            )}
          </>
        )}
      </Await>
      <footer>
        <button type="submit">Close</button>
      </footer>
    </form>
  );
}
