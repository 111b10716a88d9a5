/** Assets as they are defined: in their groups, with an edge to each that is made from them. */

import { useMemo, useState } from "react";
import { Link, useLocation } from "wouter";
import { Canvas } from "../../components/canvas/Canvas";
import { layOut, type Shape } from "../../components/canvas/layout";
import { SidePanel } from "../../components/SidePanel";
import { assetsUrl, assetUrl, useParam } from "../../lib/address";
import { namedAsset } from "../../lib/datasets";
import { ASSET_WIDTH, boxSize } from "../lineage/boxes";
import { DatasetBox } from "../lineage/Marks";
import { AssetFacts } from "../lineage/Panels";
import type { Asset } from "./data";
import { statusWords } from "./Status";

type Defined = [key: string, group: string, upstream: string[]];

/** No key can have this form. */
const frameId = (group: string) => `\0${group}`;

function drawing(defined: Defined[]) {
  const keys = new Set(defined.map(([key]) => key));
  const frames = [...new Set(defined.map(([, group]) => group))].map(
    (name): Shape => ({ id: frameId(name), ...boxSize({ name, place: "" }) }),
  );
  const boxes = defined.map(
    ([name, group]): Shape => ({
      id: name,
      parent: frameId(group),
      ...boxSize({ name, place: "" }, ASSET_WIDTH),
    }),
  );
  const middle = (boxes[0]?.height ?? 0) / 2;
  const edges = defined.flatMap(([to, , upstream]) =>
    upstream
      .filter((from) => from !== to && keys.has(from))
      .map((from) => ({ from, to, fromY: middle, toY: middle })),
  );
  return layOut([...frames, ...boxes], edges);
}

export default function GroupGraph({ assets }: { assets: Asset[] }) {
  const [, navigate] = useLocation();
  const [selected, select] = useParam("open");
  const [reveal] = useState({ id: selected });
  // Statuses change often, and leave the layout as it is.
  const defined = JSON.stringify(assets.map((one): Defined => [one.key, one.group, one.upstream]));
  const layout = useMemo(() => drawing(JSON.parse(defined)), [defined]);
  const named = new Map(assets.map((one) => [one.key, one]));
  const chosen = named.get(selected);
  const draw = ({ id, parent }: Shape) =>
    parent ? (
      <DatasetBox
        dataset={namedAsset(id)}
        asset={named.get(id)}
        selected={id === selected}
        onSelect={() => select(id === selected ? "" : id)}
        onOpen={() => navigate(assetUrl(id))}
      />
    ) : (
      <Link className="button quiet small frame-name" href={assetsUrl({ group: id.slice(1), view: "graph" })}>
        {id.slice(1)}
      </Link>
    );
  return (
    <>
      <Canvas
        label="The graph of assets"
        layout={layout}
        draw={draw}
        stateOf={({ id }) => statusWords(named.get(id) as Asset)[1]}
        selected={selected}
        reveal={reveal}
      />
      {chosen && (
        <SidePanel label="Dataset" title={chosen.key} onClose={() => select("")}>
          <AssetFacts asset={chosen} />
        </SidePanel>
      )}
    </>
  );
}
