import type { ReactNode } from "react";
import { Link } from "wouter";
import { api, type Schemas } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { ClearFilters, TextFilter, useFilter } from "../../components/Filters";
import { PageHeader, usePaging } from "../../components/Layout";
import { Time } from "../../components/Time";
import { assetsUrl } from "../../lib/address";
import { count } from "../../lib/amounts";
import { ASSETS } from "../../lib/datasets";
import { lazy } from "../../lib/lazy";
import { useAssetsAmong } from "../assets/data";
import { StatusBadges } from "../assets/Status";
import { Events } from "./Events";
import { type Column, FOLLOWING, List, Off, Tabbed } from "./Frame";
import { NodeLink, RunBadge, RunLink } from "./Marks";
import { Namespaces } from "./Namespaces";
import { WorkflowLink } from "./Panels";

const TABS = { Datasets, Jobs, Events };
const Assets = lazy(() => import("../assets/Listed"));

export default function Catalogue() {
  return (
    <>
      <PageHeader title="Lineage" />
      <Off />
      <Tabbed tabs={TABS} url={(tab) => `/lineage${tab && `/${tab}`}`} props={{}} />
    </>
  );
}

const DATASET: Column<Schemas["DatasetSummary"]>[] = [
  { name: "Dataset", cell: (one) => <NodeLink node={one} placed /> },
  { name: "Written", width: 110, cell: ({ last_write }) => <Time at={last_write?.at ?? null} relative /> },
  {
    name: "By",
    width: "24%",
    cell: ({ last_write }) => last_write?.job && <NodeLink node={last_write.job} />,
  },
  { name: "Rows", width: 90, cell: ({ last_write }) => last_write?.rows?.toLocaleString() },
];

function Datasets() {
  const [namespace] = useFilter("namespace");
  return namespace === ASSETS ? <Assets namespaces={<Namespaces kind="dataset" />} /> : <Seen />;
}

function Seen() {
  const { paging, params, isFiltered } = useWanted();
  const query = api.useQuery("get", "/api/lineage/datasets", { params }, FOLLOWING);
  const assetOf = useAssetsAmong(query.data?.items);
  const status = (one: Schemas["DatasetSummary"]) => {
    const asset = assetOf(one);
    return asset && <StatusBadges asset={asset} />;
  };
  return (
    <ByNamespace kind="dataset" total={query.data?.total}>
      <List
        label="Datasets"
        query={query}
        paging={paging}
        columns={[
          ...DATASET,
          !!query.data?.items.some(assetOf) && { name: "Status", width: 190, cell: status },
        ]}
        keyOf={(one) => one.id}
        none={isFiltered ? <Empty title="No dataset matches" /> : <Nothing title="No datasets yet" />}
      />
    </ByNamespace>
  );
}

const JOB: Column<Schemas["JobSummary"]>[] = [
  { name: "Job", cell: (one) => <NodeLink node={one} placed={one.workflow === null} /> },
  { name: "Workflow", width: "24%", cell: (one) => <WorkflowLink job={one} /> },
  { name: "Last run", width: 124, cell: ({ last_run }) => last_run && <RunBadge run={last_run} /> },
  {
    name: "Started",
    width: 110,
    cell: ({ last_run }) => <Time at={last_run?.started_at ?? null} relative />,
  },
  { name: "Run", width: 100, cell: (one) => one.last_run && <RunLink run={one.last_run} job={one} /> },
];

function Jobs() {
  const { paging, params, isFiltered } = useWanted();
  const query = api.useQuery("get", "/api/lineage/jobs", { params }, FOLLOWING);
  return (
    <ByNamespace kind="job" total={query.data?.total}>
      <List
        label="Jobs"
        query={query}
        paging={paging}
        columns={JOB}
        keyOf={(one) => one.id}
        none={isFiltered ? <Empty title="No job matches" /> : <Nothing title="No jobs yet" />}
      />
    </ByNamespace>
  );
}

function useWanted() {
  const paging = usePaging(50);
  const [search] = useFilter("text");
  const [namespace] = useFilter("namespace");
  const query = { search, namespace: namespace || undefined, limit: paging.limit, offset: paging.offset };
  return { paging, params: { query }, isFiltered: Boolean(search || namespace) };
}

function ByNamespace(props: { kind: "dataset" | "job"; total?: number; children: ReactNode }) {
  const { kind, total } = props;
  return (
    <>
      <search className="toolbar">
        <TextFilter name="text" label={`Filter ${kind}s by name`} />
        {total !== undefined && <span className="muted number">{count(total, kind)}</span>}
        <ClearFilters />
      </search>
      <div className="beside">
        <Namespaces kind={kind} />
        {props.children}
      </div>
    </>
  );
}

const Nothing = ({ title }: { title: string }) => (
  <Empty title={title}>
    <Link href="/workflows">Run a workflow</Link> or <Link href={assetsUrl()}>materialize an asset</Link>, and
    the tables and files that tasks read and write appear here, with no annotations. Spark, dbt and Airflow
    can add theirs by posting OpenLineage events to <code>/api/v1/lineage</code>.
  </Empty>
);
