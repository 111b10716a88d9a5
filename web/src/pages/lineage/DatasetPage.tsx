/** The page of a dataset. One that is an asset has more tabs, and at first only those. */

import type { ComponentType } from "react";
import { Link, Redirect, useParams } from "wouter";
import { api, IDLE } from "../../api/client";
import { Await, Loading, Refusal } from "../../components/Feedback";
import { PageHeader } from "../../components/Layout";
import { assetsUrl, assetUrl, nodeUrl } from "../../lib/address";
import { ASSETS, datasetWords, isAsset } from "../../lib/datasets";
import { lazy } from "../../lib/lazy";
import { type AssetDetail, type AssetProps, useAsset } from "../assets/data";
import { Checks, History } from "../assets/History";
import { MaterializeButton } from "../assets/Materialize";
import { Overview } from "../assets/Overview";
import { PartitionsTab } from "../assets/PartitionsTab";
import { StatusBadges } from "../assets/Status";
import { MaterializeOne, wishFor } from "../assets/Summary";
import { Details, Versions } from "./DatasetTabs";
import { Events } from "./Events";
import { Off, Tabbed } from "./Frame";
import { type Dataset, LastWrite, useDataset } from "./Panels";

const TABS: Record<string, ComponentType<{ node: Dataset }>> = {
  Graph: lazy(() => import("./GraphTab")),
  Columns: lazy(() => import("./ColumnsTab")),
  Details,
  Versions,
  Events,
};

export default function DatasetPage() {
  const { id } = useParams();
  // The router's own params are decoded only in part.
  const key = decodeURIComponent(location.pathname.split("/")[3] ?? "");
  return id ? <ById id={id} /> : <ByKey key={key} assetKey={key} />;
}

function ById({ id }: { id: string }) {
  const { tab = "graph" } = useParams();
  return (
    <Await query={useDataset(id)}>
      {(node) =>
        isAsset(node) ? (
          <Redirect replace to={assetUrl(node.name, tab) + location.search} />
        ) : (
          <Plain node={node} url={(tab) => nodeUrl(id, tab)} />
        )
      }
    </Await>
  );
}

function ByKey({ assetKey }: { assetKey: string }) {
  const asset = useAsset(assetKey);
  const found = api.useQuery(
    "get",
    "/api/lineage/candidates",
    { params: { query: { name: `${ASSETS}/${assetKey}` } } },
    { refetchInterval: ({ state }) => !state.data?.total && IDLE },
  );
  const id = found.data?.items.find(({ dataset }) => isAsset(dataset) && dataset.name === assetKey)?.dataset
    .id;
  const dataset = useDataset(id ?? "", id !== undefined);
  if (!asset.isFetched || !found.isFetched || (id && !dataset.isFetched)) return <Loading />;
  if (asset.data) return <OfAsset asset={asset.data} node={dataset.data} />;
  if (!dataset.data) return <Refusal error={asset.error} />;
  return <Plain node={dataset.data} url={(tab) => assetUrl(assetKey, tab)} />;
}

function Plain({ node, url }: { node: Dataset; url: (tab: string) => string }) {
  const { name, folder, place } = datasetWords(node);
  return (
    <>
      <PageHeader title={name} trail={[["Datasets", "/lineage"]]} />
      <div className="lineage-about muted">
        <Link
          title={`${node.namespace} ${folder}`}
          href={`/lineage?${new URLSearchParams({ namespace: node.namespace })}`}
        >
          {place}
        </Link>
        <span>
          <LastWrite write={node.last_write} />
        </span>
      </div>
      <Off />
      <Tabbed key={node.id} tabs={TABS} url={url} props={{ node }} />
    </>
  );
}

function OfAsset({ asset, node }: { asset: AssetDetail; node?: Dataset }) {
  const checked = asset.check_results.length > 0;
  const tabs: Record<string, ComponentType<AssetProps & { node: Dataset }>> = {
    Overview,
    ...(asset.partitions && { Partitions: PartitionsTab }),
    ...(checked && { Checks }),
    History,
    ...(node && TABS),
  };
  const trail: [string, string][] = [["Assets", assetsUrl()]];
  if (asset.workflow) trail.push([asset.group, assetsUrl({ group: asset.group, view: "graph" })]);
  const actions = (
    <>
      {checked && asset.workflow && (
        <MaterializeButton {...wishFor(asset)} onlyChecks>
          Run checks…
        </MaterializeButton>
      )}
      <MaterializeOne asset={asset} className="primary" />
    </>
  );
  return (
    <>
      <PageHeader title={asset.key} trail={trail} actions={actions}>
        <span role="status" aria-label="Status of the asset">
          <StatusBadges asset={asset} />
        </span>
      </PageHeader>
      <Tabbed tabs={tabs} url={(tab) => assetUrl(asset.key, tab)} props={{ asset, node: node as Dataset }} />
    </>
  );
}
