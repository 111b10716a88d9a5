/** What the parts of the page share. */

import { createContext, use } from "react";
import { api, IDLE, LIVE, type Schemas } from "../../api/client";
import { isActive } from "../../components/State";

export type Task = Schemas["TimelineRow"];

/** An empty label is the whole run. */
export type Select = (label: string, attempt?: number) => void;

type Run = Schemas["Timeline"] & { id: string };

export const RunContext = createContext<Run | null>(null);

export const useRun = () => use(RunContext) as Run;

/** A query's options. Callbacks may still write once the run has ended. */
export function usePolling(task?: Task) {
  const { run } = useRun();
  return { refetchInterval: isActive((task ?? run).state) ? LIVE : IDLE };
}

export function useAttempts(task: Task) {
  const params = { path: { id: useRun().id }, query: { task: task.label } };
  return api.useQuery("get", "/api/runs/{id}/attempts", { params }, usePolling(task));
}
