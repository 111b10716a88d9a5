/** Every view has a URL. */

import { useSearchParams } from "wouter";
import type { Schemas } from "../api/client";
import { ASSETS } from "./datasets";

export const workflowUrl = (id: string, tab = "") =>
  `/workflows/${encodeURIComponent(id)}${tab && `/${tab}`}`;

export const runUrl = (id: string, task?: string | null) =>
  `/runs/${id}${task ? `?task=${encodeURIComponent(task)}` : ""}`;

/** Of a job or a dataset in the lineage graph, which the first letter of its id tells apart. */
export const nodeUrl = (id: string, tab = "") =>
  `/lineage/${id.startsWith("j") ? "jobs" : "datasets"}/${id}${tab && `/${tab}`}`;

/** An asset has a page before the graph knows it as a dataset, so it goes by its key. */
export const assetUrl = (key: string, tab = "") =>
  `/lineage/assets/${encodeURIComponent(key)}${tab && `/${tab}`}`;

export const assetsUrl = (params: Record<string, string> = {}) =>
  `/lineage?${new URLSearchParams({ namespace: ASSETS, ...params })}`;

export const launchedUrl = ({ run, backfill }: Schemas["Launched"]) =>
  run ? runUrl(run.run_id) : backfill && `/backfills/${backfill.id}`;

/** State that lives in the query string. Setting it adds nothing to the history. */
export function useParam(name: string, fallback = ""): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value: string) => {
    // Not from `params`, which does not yet hold another change made in the same event.
    const next = new URLSearchParams(location.search);
    if (value === fallback) next.delete(name);
    else next.set(name, value);
    setParams(next, { replace: true });
  };
  return [params.get(name) ?? fallback, set];
}
