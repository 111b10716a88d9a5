import { Link } from "wouter";
import { Metadata } from "../../components/Metadata";
import { Facts } from "../../components/SidePanel";
import { assetsUrl, workflowUrl } from "../../lib/address";
import { namedAsset } from "../../lib/datasets";
import { lazy } from "../../lib/lazy";
import { Card } from "../lineage/Frame";
import { NodeLink } from "../lineage/Marks";
import { baseName, tabUrl } from "../workflow/data";
import { type AssetProps, useAssetsAmong, useHistory } from "./data";
import { Entries } from "./History";
import { Plots } from "./Plots";
import { StatusBadges } from "./Status";
import { Standing } from "./Summary";

const Markdown = lazy(() => import("../../components/Markdown"));

export function Overview({ asset }: AssetProps) {
  const { workflow, file, line } = asset;
  const latest = useHistory(asset, { limit: 1 }).data?.items;
  return (
    <div className="fill padded lineage-details">
      <div className="stack">
        <Card title="Status">
          <div className="padded stack">
            <Standing asset={asset} />
          </div>
        </Card>
        {!!latest?.length && (
          <Card title="Latest">
            <div className="padded">
              <Entries entries={latest} placed />
            </div>
          </Card>
        )}
        <Plots asset={asset} />
      </div>
      <div className="stack">
        <Card title="Definition">
          <div className="padded stack">
            {asset.description && <Markdown text={asset.description} />}
            <Facts
              facts={{
                Group: workflow && <Link href={assetsUrl({ group: asset.group })}>{asset.group}</Link>,
                Workflow: workflow ? <Link href={workflowUrl(workflow)}>{workflow}</Link> : "None defines it",
                "Defined at": workflow && file && (
                  <Link className="mono" href={tabUrl(workflow, "code", { file, line: String(line) })}>
                    {baseName(file)}:{line}
                  </Link>
                ),
                "Code version": asset.code_version,
                Kinds: asset.kinds.join(", "),
                Owners: asset.owners.join(", "),
                Tags: Object.entries(asset.tags)
                  .map(([name, value]) => (value ? `${name}: ${value}` : name))
                  .join(", "),
              }}
            />
            <Metadata entries={asset.metadata} />
            <Relatives title="Upstream" keys={asset.upstream} />
            <Relatives title="Downstream" keys={asset.downstream} />
          </div>
        </Card>
      </div>
    </div>
  );
}

function Relatives({ title, keys }: { title: string; keys: string[] }) {
  const nodes = keys.map(namedAsset);
  const assetOf = useAssetsAmong(nodes);
  if (keys.length === 0) return null;
  return (
    <section className="uses" aria-label={title}>
      <h3>{title}</h3>
      <ul>
        {nodes.map((node) => {
          const asset = assetOf(node);
          return (
            <li key={node.name} className="row">
              <NodeLink node={node} />
              {asset && <StatusBadges asset={asset} />}
            </li>
          );
        })}
      </ul>
    </section>
  );
}
