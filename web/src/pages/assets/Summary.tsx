/** Where an asset stands and what can be done about it, on its page and beside a graph. */

import { Link } from "wouter";
import type { Schemas } from "../../api/client";
import { Facts } from "../../components/SidePanel";
import { StateBadge } from "../../components/State";
import { Time } from "../../components/Time";
import { assetUrl, runUrl } from "../../lib/address";
import type { Asset } from "./data";
import { MaterializeButton } from "./Materialize";
import { checkWords, isOverdue, partitionWords } from "./Status";

export const wishFor = ({ key, partitions }: Asset) => ({
  subject: key,
  assets: [key],
  keysOf: partitions ? key : undefined,
});

export const MaterializeOne = ({ asset, className }: { asset: Asset; className: string }) =>
  asset.role !== "external" && (
    <MaterializeButton className={className} {...wishFor(asset)}>
      {asset.role === "observable" ? "Observe…" : "Materialize…"}
    </MaterializeButton>
  );

const When = ({ note }: { note: Schemas["AssetNote"] }) => (
  <>
    <Link href={runUrl(note.run_id)}>
      <Time at={note.at} relative />
    </Link>
    {note.partition !== null && <span className="muted">, {note.partition}</span>}
  </>
);

export function ChecksBadge({ asset }: { asset: Asset }) {
  const [name, like] = checkWords(asset) ?? [];
  return (
    like && (
      <Link href={assetUrl(asset.key, "checks")}>
        <StateBadge state={like} name={name} />
      </Link>
    )
  );
}

export function Standing({ asset }: { asset: Asset }) {
  const { key, updated, failure, freshness, stale } = asset;
  return (
    <>
      {stale.length > 0 && (
        <div className="notice warning">
          <strong>It is stale.</strong> {stale.map((cause) => cause.message).join(" ")}
        </div>
      )}
      <Facts
        facts={{
          Updated: updated ? <When note={updated} /> : <span className="faint">Never</span>,
          "Failed since": failure && <When note={failure} />,
          [isOverdue(asset) ? "Was due" : "Due"]: freshness?.due_at && <Time at={freshness.due_at} />,
          Partitions: asset.partitions && (
            <Link href={assetUrl(key, "partitions")}>{partitionWords(asset)}</Link>
          ),
          Checks: checkWords(asset) && <ChecksBadge asset={asset} />,
          Automation: asset.automation?.replaceAll("_", " "),
        }}
      />
    </>
  );
}
