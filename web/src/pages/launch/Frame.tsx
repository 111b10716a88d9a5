import type { ReactNode } from "react";
import { useParams } from "wouter";
import type { Schemas } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { PageHeader, Tabs } from "../../components/Layout";
import { workflowUrl } from "../../lib/address";
import { useMay, useMe } from "../../lib/session";
import { useExactly } from "./useExactly";

type Props = { title: "Launch" | "Backfill"; children: (workflow: Schemas["Workflow"]) => ReactNode };

/** What is around both ways of starting runs. */
export function Frame({ title, children }: Props) {
  useParams();
  // The router's own params are decoded only in part.
  const id = decodeURIComponent(location.pathname.split("/")[2] ?? "");
  const [may, { role }] = [useMay("operator"), useMe()];
  const workflow = useExactly<Schemas["Workflow"]>("/api/workflows/{id}", id, may);
  return (
    <>
      <PageHeader
        title={title}
        trail={[
          ["Workflows", "/workflows"],
          [id, workflowUrl(id)],
        ]}
      />
      <Tabs
        current={title}
        tabs={[
          ["Launch", workflowUrl(id, "launch")],
          ["Backfill", workflowUrl(id, "backfill")],
        ]}
      />
      {may ? (
        <Await query={workflow}>{children}</Await>
      ) : (
        <Empty title="You may not start runs">
          That takes an operator's rights, and your role is “{role}”. An admin can change it.
        </Empty>
      )}
    </>
  );
}
