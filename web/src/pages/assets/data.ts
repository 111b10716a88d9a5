/** What the pages ask about assets. */

import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";
import { api, client, IDLE, LIVE, type Schemas } from "../../api/client";
import { isAsset, type Named } from "../../lib/datasets";

export type Asset = Schemas["Asset"];
export type AssetDetail = Schemas["AssetDetail"];
export type Status = Asset["status"];
export type Entry = Schemas["AssetHistoryEntry"];
export type PartitionMap = Schemas["PartitionMap"];
export type AssetProps = { asset: AssetDetail };

/** Their keys go in a URL. */
const MOST_ASKED = 300;

export const paceOf = (assets: (Asset | undefined)[] = []) =>
  assets.some((one) => one?.status === "running") ? LIVE : IDLE;

export const useAsset = (key: string) =>
  api.useQuery(
    "get",
    "/api/assets/detail",
    { params: { query: { key } } },
    { refetchInterval: ({ state }) => paceOf([state.data]) },
  );

/** Gives a way to find the asset that a dataset is, if it is one. The nearest datasets must come first. */
export function useAssetsAmong(datasets: Named[] = []): (dataset: Named) => Asset | undefined {
  const key = datasets
    .filter(isAsset)
    .slice(0, MOST_ASKED)
    .map((one) => one.name);
  const { data } = api.useQuery(
    "get",
    "/api/assets",
    { params: { query: { key, undefined: true, limit: MOST_ASKED } } },
    {
      enabled: key.length > 0,
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => paceOf(state.data?.items),
    },
  );
  return (dataset) => (isAsset(dataset) ? data?.items.find((one) => one.key === dataset.name) : undefined);
}

/** Those of an asset, or of a job. */
export function usePartitions({ asset, workflow }: { asset?: string; workflow?: string }) {
  const ask = async () =>
    asset === undefined
      ? (await client.GET("/api/workflows/{id}/partitions", { params: { path: { id: workflow ?? "" } } }))
          .data
      : (await client.GET("/api/assets/partitions", { params: { query: { key: asset } } })).data;
  return useQuery({
    queryKey: ["partitions", asset, workflow],
    queryFn: (asset ?? workflow) ? (ask as () => Promise<PartitionMap>) : skipToken,
    refetchInterval: ({ state }) => (state.data?.status.includes("running") ? LIVE : IDLE),
  });
}

type Wanted = { kind?: Entry["kind"][]; partition?: string; check?: string; before?: number; limit: number };

export const useHistory = (asset: Asset, wanted: Wanted) =>
  api.useQuery(
    "get",
    "/api/assets/history",
    { params: { query: { key: asset.key, ...wanted } } },
    { refetchInterval: wanted.limit > 100 ? IDLE : paceOf([asset]) },
  );
