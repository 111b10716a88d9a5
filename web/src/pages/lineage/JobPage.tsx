import type { ComponentType } from "react";
import { Link, useParams } from "wouter";
import { api } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { PageHeader, usePaging } from "../../components/Layout";
import { Duration, Time } from "../../components/Time";
import { nodeUrl } from "../../lib/address";
import { lazy } from "../../lib/lazy";
import { About, Facets, textAt } from "./About";
import { Code, Sql } from "./Code";
import { Events } from "./Events";
import { Card, FOLLOWING, List, Off, Tabbed } from "./Frame";
import { RunBadge, RunLink } from "./Marks";
import { type JobDetail, LastRun, useJob, WorkflowLink } from "./Panels";

type TabProps = { node: JobDetail };

const TABS: Record<string, ComponentType<TabProps>> = {
  Graph: lazy(() => import("./GraphTab")),
  Details,
  Runs,
  Events,
};

export default function JobPage() {
  const { id = "" } = useParams();
  return (
    <Await query={useJob(id)}>
      {(node) => (
        <>
          <PageHeader title={node.name} trail={[["Jobs", "/lineage/jobs"]]}>
            {node.unparsed.length > 0 && (
              <Link className="badge gaps" data-state="upstream_failed" href={nodeUrl(id, "details")}>
                Some of its lineage is missing
              </Link>
            )}
          </PageHeader>
          <div className="lineage-about muted">
            <span>
              {node.workflow === null ? (
                `Runs elsewhere, in ${node.namespace}`
              ) : (
                <>
                  {node.task ? "A task of" : "The whole of"} <WorkflowLink job={node} />
                </>
              )}
            </span>
            <span>
              <LastRun job={node} />
            </span>
          </div>
          <Off />
          <Tabbed key={id} tabs={TABS} url={(tab) => nodeUrl(id, tab)} props={{ node }} />
        </>
      )}
    </Await>
  );
}

function Details({ node }: TabProps) {
  const code = textAt(node.facets, "sourceCode", "sourceCode");
  return (
    <div className="fill padded lineage-details">
      <div className="stack">
        {node.unparsed.length > 0 && (
          <Card title="Not understood" note="What this reads and writes is missing from the graph">
            {node.unparsed.map(({ sql, message }, at) => (
              <div key={at}>
                <p className="notice warning unparsed">{message}</p>
                {sql && <Sql text={sql} />}
              </div>
            ))}
          </Card>
        )}
        <Card title="SQL" note={textAt(node.facets, "sql", "dialect")}>
          {node.sql ? (
            <Sql text={node.sql} />
          ) : (
            <p className="padded muted">None was seen in its last runs.</p>
          )}
        </Card>
        {code && (
          <Card title="Code" note={textAt(node.facets, "sourceCode", "language")}>
            <Code text={code} />
          </Card>
        )}
        <Facets facets={node.facets} />
      </div>
      <About node={node} />
    </div>
  );
}

function Runs({ node }: TabProps) {
  const paging = usePaging(50);
  const params = { path: { id: node.id }, query: { limit: paging.limit, offset: paging.offset } };
  const query = api.useQuery("get", "/api/lineage/jobs/{id}/runs", { params }, FOLLOWING);
  return (
    <List
      label="Runs"
      query={query}
      paging={paging}
      keyOf={(run) => run.id}
      columns={[
        { name: "State", width: 134, cell: (run) => <RunBadge run={run} /> },
        { name: "Run", width: 100, cell: (run) => <RunLink run={run} job={node} /> },
        { name: "Started", width: 180, cell: (run) => <Time at={run.started_at} precision="second" /> },
        {
          name: "Took",
          width: 110,
          cell: (run) => (
            <Duration from={run.state === "unknown" ? null : run.started_at} to={run.ended_at} />
          ),
        },
        node.task !== null && { name: "Attempt", width: 80, cell: (run) => run.attempt },
        !!query.data?.items.some((run) => run.index !== null) && {
          name: "Copy",
          width: 80,
          cell: (run) => run.index,
        },
        {
          name: "Events",
          cell: (run) => (
            <Link href={`${nodeUrl(node.id, "events")}?run=${encodeURIComponent(run.id)}`}>Its events</Link>
          ),
        },
      ]}
      none={<Empty title="No run has been seen" />}
    />
  );
}
