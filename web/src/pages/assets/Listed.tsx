/** The catalogue's namespace of assets. It goes by their definitions, so it has those that never ran. */

import { keepPreviousData } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { api } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { ChoiceFilter, ClearFilters, TextFilter, useFilter } from "../../components/Filters";
import { usePaging } from "../../components/Layout";
import { Time } from "../../components/Time";
import { assetUrl, useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import { namedAsset } from "../../lib/datasets";
import { lazy } from "../../lib/lazy";
import { type Column, List } from "../lineage/Frame";
import { NodeLink } from "../lineage/Marks";
import { type Asset, paceOf, type Status } from "./data";
import { MaterializeButton } from "./Materialize";
import { checkWords, partitionWords, STATUSES, StatusBadges } from "./Status";
import { ChecksBadge } from "./Summary";

const GroupGraph = lazy(() => import("./GroupGraph"));

const MOST = 10_000;
const OVERDUE = "overdue";
const OPTIONS = [...Object.entries(STATUSES).map(([status, [name]]) => [status, name]), [OVERDUE, OVERDUE]];

const COLUMNS: Column<Asset>[] = [
  { name: "Asset", cell: ({ key }) => <NodeLink node={namedAsset(key)} /> },
  { name: "Status", width: 210, cell: (one) => <StatusBadges asset={one} /> },
  {
    name: "Partitions",
    width: 150,
    cell: (one) =>
      one.partitions && <Link href={assetUrl(one.key, "partitions")}>{partitionWords(one)}</Link>,
  },
  { name: "Checks", width: 136, cell: (one) => checkWords(one) && <ChecksBadge asset={one} /> },
  { name: "Updated", width: 110, cell: ({ updated }) => <Time at={updated?.at ?? null} relative /> },
];

export default function Listed({ namespaces }: { namespaces: ReactNode }) {
  const paging = usePaging(50);
  const [view, setView] = useParam("view", "list");
  const [search] = useFilter("text");
  const [group] = useFilter("group");
  const [status] = useFilter("status");
  const filters = {
    search,
    group: group || undefined,
    status: status && status !== OVERDUE ? (status as Status) : undefined,
    overdue: status === OVERDUE,
    undefined: !group,
  };
  // All of them, as the graph and the buttons are for all that the filters leave.
  const query = api.useQuery(
    "get",
    "/api/assets",
    { params: { query: { ...filters, limit: MOST } } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => paceOf((state.data?.total ?? 0) > 1000 ? [] : state.data?.items),
    },
  );
  const { items = [], total } = query.data ?? {};
  const own = query.isPlaceholderData ? [] : items.filter((one) => one.role === "materializable");
  const wish = {
    subject: count(own.length, "asset"),
    assets: own.map((one) => one.key),
    keysOf: own.find((one) => one.partitions)?.key,
  };
  const page = query.data && {
    items: items.slice(paging.offset).slice(0, paging.limit),
    total: items.length,
  };
  const none = <Empty title="No asset matches" />;
  return (
    <>
      <search className="toolbar">
        <TextFilter name="text" label="Filter datasets by name" />
        <ChoiceFilter name="status" label="Status" options={OPTIONS as [string, string][]} />
        <fieldset className="segments" aria-label="View">
          {["List", "Graph"].map((name) => (
            <button
              type="button"
              key={name}
              aria-pressed={view === name.toLowerCase()}
              onClick={() => setView(name.toLowerCase())}
            >
              {name}
            </button>
          ))}
        </fieldset>
        {total !== undefined && (
          <span className="muted number">
            {total > MOST && `The first ${MOST.toLocaleString()} of `}
            {count(total, "asset")}
          </span>
        )}
        <ClearFilters />
        <span className="row push">
          <MaterializeButton {...wish} only="stale">
            Refresh stale…
          </MaterializeButton>
          <MaterializeButton {...wish} className="primary">
            Materialize…
          </MaterializeButton>
        </span>
      </search>
      <div className="beside">
        {namespaces}
        {view === "graph" ? (
          <Await query={query}>
            {() =>
              items.length ? <GroupGraph key={items.map((one) => one.key).join()} assets={items} /> : none
            }
          </Await>
        ) : (
          <List
            label="Assets"
            query={{ data: page, error: query.error }}
            paging={paging}
            columns={COLUMNS}
            keyOf={(one) => one.key}
            none={none}
          />
        )}
      </div>
    </>
  );
}
