/** What is said of a dataset or a job, on its page and beside a graph. */

import type { ReactNode } from "react";
import { Link } from "wouter";
import { api, IDLE, type Schemas } from "../../api/client";
import { Await } from "../../components/Feedback";
import { Facts, SidePanel } from "../../components/SidePanel";
import { Time } from "../../components/Time";
import { assetUrl, nodeUrl, workflowUrl } from "../../lib/address";
import { count } from "../../lib/amounts";
import { datasetWords } from "../../lib/datasets";
import type { Asset } from "../assets/data";
import { StatusBadges } from "../assets/Status";
import { MaterializeOne, Standing } from "../assets/Summary";
import type { Job, Origin } from "./boxes";
import { type Linked, NodeLink, Origins, RunBadge, RunLink } from "./Marks";

export type Dataset = Schemas["DatasetDetail"];
export type JobDetail = Schemas["JobDetail"];
type Use = { node: Linked; origins: Origin[]; via: string[] };

export const useDataset = (id: string, enabled = true) =>
  api.useQuery(
    "get",
    "/api/lineage/datasets/{id}",
    { params: { path: { id } } },
    { enabled, refetchInterval: IDLE },
  );

export const useJob = (id: string) =>
  api.useQuery("get", "/api/lineage/jobs/{id}", { params: { path: { id } } }, { refetchInterval: IDLE });

export function Uses({ title, uses, none }: { title: string; uses: Use[]; none?: string }) {
  if (uses.length === 0 && !none) return null;
  return (
    <section className="uses" aria-label={title}>
      <h3>{title}</h3>
      {uses.length === 0 && <p className="faint">{none}</p>}
      <ul>
        {uses
          .toSorted((a, b) => a.node.name.localeCompare(b.node.name))
          .map(({ node, origins, via }) => (
            <li key={node.id}>
              <div className="row">
                <NodeLink node={node} />
                <Origins origins={origins} />
              </div>
              {via.length > 0 && <small>in the value of {via.join(", ")}</small>}
            </li>
          ))}
      </ul>
    </section>
  );
}

const MOST_NEIGHBOURS = 200;

/** A dataset's writers and readers, or a job's inputs and outputs. */
export function Neighbours({ id }: { id: string }) {
  const query = api.useQuery(
    "get",
    "/api/lineage/graph",
    { params: { query: { node: id, depth: 1, limit: MOST_NEIGHBOURS } } },
    { refetchInterval: IDLE },
  );
  const [before, after] = id.startsWith("j") ? ["Reads", "Writes"] : ["Writers", "Readers"];
  return (
    <Await query={query}>
      {({ nodes, edges }) => {
        const uses = (near: "source" | "target", far: "source" | "target") =>
          edges
            .filter((edge) => edge[near] === id)
            .map((edge) => ({ ...edge, node: nodes.find((node) => node.id === edge[far]) as Linked }));
        return (
          <>
            <Uses title={before} uses={uses("target", "source")} none="None is known." />
            <Uses title={after} uses={uses("source", "target")} none="None is known." />
            {nodes[0]?.more && <p className="muted">There are more than are listed here.</p>}
          </>
        );
      }}
    </Await>
  );
}

export function LastWrite({ write }: { write: Dataset["last_write"] }) {
  if (!write) return <span className="faint">No write has been seen</span>;
  return (
    <>
      Written <Time at={write.at} relative />
      {write.job && (
        <>
          {" by "}
          <Link href={nodeUrl(write.job.id)}>{write.job.name}</Link>
        </>
      )}
      {write.run && (
        <>
          {" in run "}
          <RunLink run={write.run} job={write.job} />
        </>
      )}
      {write.rows !== null && `, ${count(write.rows, "row")}`}
    </>
  );
}

export function LastRun({ job }: { job: JobDetail }) {
  if (!job.last_run) return <span className="faint">No run has been seen</span>;
  return (
    <>
      <RunBadge run={job.last_run} /> <Time at={job.last_run.started_at} relative /> in run{" "}
      <RunLink run={job.last_run} job={job} />
    </>
  );
}

export const WorkflowLink = ({ job: { workflow, task } }: { job: Job }) =>
  workflow === null ? (
    <span className="faint">Runs elsewhere</span>
  ) : (
    <Link href={`${workflowUrl(workflow)}?${new URLSearchParams({ datasets: "on", task: task ?? "" })}`}>
      {workflow}
    </Link>
  );

const Ways = ({ id }: { id: string }) => (
  <div className="row">
    <Link className="button small" href={nodeUrl(id)}>
      Its graph
    </Link>
    <Link className="button small" href={nodeUrl(id, "details")}>
      Details
    </Link>
  </div>
);

export const AssetFacts = ({ asset }: { asset: Asset }) => (
  <>
    <div className="row">
      <Link className="button small" href={assetUrl(asset.key)}>
        Open it
      </Link>
      <MaterializeOne asset={asset} className="small" />
    </div>
    <StatusBadges asset={asset} />
    <Standing asset={asset} />
  </>
);

type PanelProps = { onClose: () => void };

export function DatasetPanel({
  dataset,
  asset,
  unseen,
  onClose,
}: PanelProps & { dataset: Linked; asset?: Asset; unseen?: boolean }) {
  const { data } = useDataset(dataset.id, !unseen && !asset);
  const { name, folder } = datasetWords(dataset);
  const facts: Record<string, ReactNode> = {
    Namespace: dataset.namespace,
    Folder: folder,
    Columns: data?.fields.length || undefined,
  };
  return (
    <SidePanel label="Dataset" title={name} onClose={onClose}>
      {asset ? (
        <AssetFacts asset={asset} />
      ) : unseen ? (
        <p className="muted">It is declared, and no run has touched it yet.</p>
      ) : (
        <Ways id={dataset.id} />
      )}
      {data && !asset && (
        <p>
          <LastWrite write={data.last_write} />
        </p>
      )}
      {!asset && <Facts facts={facts} />}
      {!unseen && <Neighbours id={dataset.id} />}
    </SidePanel>
  );
}

export function JobPanel({ job, onClose }: PanelProps & { job: Job }) {
  const { data } = useJob(job.id);
  return (
    <SidePanel label="Job" title={job.name} onClose={onClose}>
      <Ways id={job.id} />
      {data && (
        <p>
          <LastRun job={data} />
        </p>
      )}
      <Facts facts={{ Namespace: job.namespace, Workflow: <WorkflowLink job={job} /> }} />
      {!!data?.unparsed.length && (
        <Link className="notice warning" href={nodeUrl(job.id, "details")}>
          Some of its lineage is missing
        </Link>
      )}
      <Neighbours id={job.id} />
    </SidePanel>
  );
}
