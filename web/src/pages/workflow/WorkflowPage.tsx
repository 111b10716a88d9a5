import type { ComponentType } from "react";
import { useLocation } from "wouter";
import { api, IDLE, Refused } from "../../api/client";
import { Await, Empty, Refusal } from "../../components/Feedback";
import { Tabs } from "../../components/Layout";
import { workflowUrl } from "../../lib/address";
import { lazy } from "../../lib/lazy";
import type { TabProps } from "./data";
import { Header } from "./Header";
import "./workflow.css";

const TABS: Record<string, ComponentType<TabProps>> = {
  Graph: lazy(() => import("./GraphTab")),
  Grid: lazy(() => import("./GridTab")),
  Runs: lazy(async () => {
    const { RunsTable } = await import("../../components/RunsTable");
    return { default: ({ workflow }: TabProps) => <RunsTable workflow={workflow.id} /> };
  }),
  Durations: lazy(() => import("./DurationsTab")),
  Schedule: lazy(() => import("./ScheduleTab")),
  Docs: lazy(() => import("./DocsTab")),
  Code: lazy(() => import("./CodeTab")),
};

export default function WorkflowPage() {
  // The router's own path is half decoded, which would spoil an id with a percent sign.
  useLocation();
  const [, , encoded = "", tab] = location.pathname.split("/");
  const id = decodeURIComponent(encoded);
  const query = api.useQuery(
    "get",
    "/api/workflows/{id}",
    { params: { path: { id }, query: { tasks: false } } },
    // Sooner than most pages: whoever has saved its file is watching.
    { refetchInterval: IDLE / 2 },
  );
  const [name = "", Tab] =
    Object.entries(TABS).find(([name]) => name.toLowerCase() === (tab || "graph")) ?? [];
  const tabs = Object.keys(TABS).map((name): [string, string] => [
    name,
    workflowUrl(id, name === "Graph" ? "" : name.toLowerCase()),
  ]);
  return (
    <Await query={query}>
      {(workflow) => (
        <>
          <Header workflow={workflow} />
          {query.error instanceof Refused && query.error.status === 404 && <Refusal error={query.error} />}
          <Tabs tabs={tabs} current={name} />

          {Tab ? <Tab workflow={workflow} /> : <Empty title="There is no such tab" />}
        </>
      )}
    </Await>
  );
}
