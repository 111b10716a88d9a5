import { Await } from "../../components/Feedback";
import { SidePanel } from "../../components/SidePanel";
import { count } from "../../lib/amounts";
import { type AssetProps, type PartitionMap, useHistory, usePartitions } from "./data";
import { Entries } from "./History";
import { MaterializeButton } from "./Materialize";
import { usePartitionChoice } from "./PartitionChoice";

export function PartitionsTab({ asset }: AssetProps) {
  return (
    <Await query={usePartitions({ asset: asset.key })}>{(map) => <Pad asset={asset} map={map} />}</Await>
  );
}

function Pad({ asset, map }: AssetProps & { map: PartitionMap }) {
  const { keys, single, clear, view } = usePartitionChoice(map);
  return (
    <>
      <div className="beside">
        {view}
        {single !== undefined && (
          <SidePanel label="Partition" title={single} className="partition-panel" onClose={clear}>
            <Past asset={asset} partition={single} />
          </SidePanel>
        )}
      </div>
      {asset.role !== "external" && (
        <div className="row pager">
          <MaterializeButton className="primary" subject={asset.key} assets={[asset.key]} partitions={keys}>
            {keys.length ? `Backfill ${count(keys.length, "partition")}…` : "Backfill…"}
          </MaterializeButton>
        </div>
      )}
    </>
  );
}

function Past({ asset, partition }: AssetProps & { partition: string }) {
  const kind = ["materialization", "observation", "failure", "check"] as const;
  return (
    <Await query={useHistory(asset, { partition, kind: [...kind], limit: 20 })}>
      {({ items }) =>
        items.length ? <Entries entries={items} /> : <p className="muted">Nothing has happened to it.</p>
      }
    </Await>
  );
}
