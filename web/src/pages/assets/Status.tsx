/** How an asset's status and its checks look. They borrow the shapes of tasks' states. */

import type { Schemas, State } from "../../api/client";
import { StateBadge } from "../../components/State";
import type { Asset, Status } from "./data";

type CheckStatus = Schemas["AssetCheck"]["status"];

export const STATUSES: Record<Status, [name: string, like: State]> = {
  materialized: ["materialized", "success"],
  partial: ["partly made", "waiting"],
  stale: ["stale", "upstream_failed"],
  failed: ["failed", "failed"],
  running: ["in progress", "running"],
  missing: ["missing", "waiting"],
};

export const CHECKS: Record<CheckStatus, [name: string, like: State]> = {
  failed: ["failed", "failed"],
  warned: ["warned", "upstream_failed"],
  unrun: ["not run", "waiting"],
  passed: ["passed", "success"],
};

const OVERDUE: [name: string, like: State] = ["overdue", "upstream_failed"];

export const isOverdue = (asset: Asset) => asset.freshness?.state === "late";

/** Nothing here makes a source, so it is neither missing nor materialized. */
export function statusWords(asset: Asset): [name: string, like: State] {
  const { role, workflow, status } = asset;
  if (status === "materialized" && isOverdue(asset)) return OVERDUE;
  if (role === "materializable" || (status !== "missing" && status !== "materialized"))
    return STATUSES[status];
  if (status === "missing") return [role === "external" ? "external" : "not observed", "removed"];
  return [workflow && role === "observable" ? "observed" : "updated", "success"];
}

export function StatusBadges({ asset }: { asset: Asset }) {
  const [name, like] = statusWords(asset);
  return (
    <span className="row" title={asset.stale.map((cause) => cause.message).join("\n") || undefined}>
      <StateBadge state={like} name={name} />
      {isOverdue(asset) && name !== OVERDUE[0] && <StateBadge state={OVERDUE[1]} name={OVERDUE[0]} />}
    </span>
  );
}

export const CheckBadge = ({ status }: { status: CheckStatus }) => (
  <StateBadge state={CHECKS[status][1]} name={CHECKS[status][0]} />
);

/** The worst of them, and how many are so. */
export function checkWords({ checks }: Asset): [words: string, like: State] | undefined {
  const worst = (Object.keys(CHECKS) as CheckStatus[]).find((one) => checks[one]);
  const total = Object.values(checks).reduce((sum, one) => sum + one, 0);
  return worst && [`${checks[worst]} of ${total} ${CHECKS[worst][0]}`, CHECKS[worst][1]];
}

export function partitionWords({ partitions }: Asset): string | undefined {
  if (!partitions) return undefined;
  const [made, total, failed] = [partitions.materialized, partitions.total, partitions.failed];
  return `${made.toLocaleString()} of ${total.toLocaleString()}${failed ? `, ${failed.toLocaleString()} failed` : ""}`;
}

/** For the second line of its box in a graph. */
export function boxWords(asset: Asset): string {
  const faults = asset.checks.failed ? "check failed" : asset.checks.warned && "check warned";
  const own = (asset.status !== "running" && partitionWords(asset)) || statusWords(asset)[0];
  return [...new Set([own, isOverdue(asset) && OVERDUE[0], faults])].filter(Boolean).join(" · ");
}
