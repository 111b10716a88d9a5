/** What the tabs of a workflow's page share. */

import { keepPreviousData } from "@tanstack/react-query";
import { api, IDLE, LIVE, type Schemas, type State } from "../../api/client";
import { isActive, stateName } from "../../components/State";
import { workflowUrl } from "../../lib/address";

export type Workflow = Schemas["Workflow"];
export type Graph = Schemas["VersionGraph"];
export type Task = Schemas["GraphTask"];
export type Cell = Schemas["GridCell"];
export type Column = Schemas["GridColumn"];
export type TabProps = { workflow: Workflow };

export const GRAPH = "/api/workflows/{id}/versions/{version}";

export const graphQuery = (id: string, version: string) =>
  api.queryOptions(
    "get",
    GRAPH,
    { params: { path: { id, version } } },
    { staleTime: Infinity, placeholderData: keepPreviousData },
  );

export function useGrid(
  id: string,
  query: { limit: number; offset?: number; task?: string[]; group?: string[] },
) {
  return api.useQuery(
    "get",
    "/api/workflows/{id}/grid",
    { params: { path: { id }, query } },
    {
      placeholderData: keepPreviousData,
      gcTime: 10_000,
      refetchInterval: ({ state }) => (state.data?.items.some((run) => isActive(run.state)) ? LIVE : IDLE),
    },
  );
}

/** Of one run, or the newest. */
export function useStates(id: string, run?: string) {
  return api.useQuery(
    "get",
    "/api/workflows/{id}/states",
    { params: { path: { id }, query: { run } } },
    {
      placeholderData: keepPreviousData,
      structuralSharing: false,
      refetchInterval: ({ state }) => (state.data && isActive(state.data.state) ? LIVE : IDLE),
    },
  );
}

/** A task may be called "constructor". */
export const cellOf = (cells: Record<string, Cell> | undefined, id: string) =>
  cells && Object.hasOwn(cells, id) ? cells[id] : undefined;

const TELLING: State[] = [
  "failed",
  "running",
  "upstream_failed",
  "queued",
  "waiting",
  "cancelled",
  "success",
  "skipped",
  "removed",
];

/** The one state that stands for several. */
export const leading = (counts: Cell["counts"] | undefined) => TELLING.find((state) => counts?.[state]);

export const total = (counts: Cell["counts"]) => Object.values(counts).reduce((sum, count) => sum + count, 0);

export const inWords = (counts: Cell["counts"]) =>
  TELLING.filter((state) => counts[state])
    .map((state) => `${counts[state]?.toLocaleString()} ${stateName(state)}`)
    .join(", ");

export const milliseconds = ({ started_at, ended_at }: Column) =>
  started_at === null
    ? null
    : (ended_at === null ? Date.now() : Date.parse(ended_at)) - Date.parse(started_at);

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** Within its group, whose name it would otherwise repeat. */
export const shortName = (id: string, group?: string | null) =>
  group && id.startsWith(`${group}.`) ? id.slice(group.length + 1) : id;

export const tabUrl = (id: string, tab: string, params: Record<string, string>) =>
  `${workflowUrl(id, tab)}?${new URLSearchParams(params)}`;
