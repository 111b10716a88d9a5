/** Each page is loaded when it is first opened. `server/pages.py` knows the first part of each path. */

import type { ComponentType } from "react";
import { lazy } from "../lib/lazy";

export const SignIn = lazy(() => import("../pages/access/SignIn"));

export const PAGES: Record<string, ComponentType & { preload: () => Promise<void> }> = {
  "/workflows/:id/launch": lazy(() => import("../pages/launch/Launch")),
  "/workflows/:id/backfill": lazy(() => import("../pages/launch/NewBackfill")),
  "/backfills/:id": lazy(() => import("../pages/launch/Backfill")),
  "/": lazy(() => import("../pages/home/Home")),
  "/workflows": lazy(() => import("../pages/lists/Workflows")),
  "/runs": lazy(() => import("../pages/lists/Runs")),
  "/runs/:id": lazy(() => import("../pages/run/RunPage")),
  "/lineage/datasets/:id/:tab?": lazy(() => import("../pages/lineage/DatasetPage")),
  "/lineage/assets/:key/:tab?": lazy(() => import("../pages/lineage/DatasetPage")),
  "/lineage/jobs/:id/:tab?": lazy(() => import("../pages/lineage/JobPage")),
  "/lineage/:tab?": lazy(() => import("../pages/lineage/Catalogue")),
  "/admin/:tab?": lazy(() => import("../pages/access/Admin")),
  "/account": lazy(() => import("../pages/access/Account")),
  "/reference": lazy(() => import("../pages/reference/Reference")),
  // After the pages that stand where a tab would.
  "/workflows/:id/:tab?": lazy(() => import("../pages/workflow/WorkflowPage")),
};
