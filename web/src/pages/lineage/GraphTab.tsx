import { useMemo, useState } from "react";
import { useLocation } from "wouter";
import { api, IDLE, LIVE, type Schemas } from "../../api/client";
import { Canvas } from "../../components/canvas/Canvas";
import { layOut } from "../../components/canvas/layout";
import { Await } from "../../components/Feedback";
import { nodeUrl, useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import { useAssetsAmong } from "../assets/data";
import { type NodeShape, nodeDrawing } from "./boxes";
import { DatasetBox, JobBox, Legend, type Linked } from "./Marks";
import { DatasetPanel, JobPanel } from "./Panels";
import { Cut, useReach } from "./Reach";

/** The jobs and datasets around one. */
export default function GraphTab({ node }: { node: Linked }) {
  const { reach, controls, deepen } = useReach();
  const query = api.useQuery(
    "get",
    "/api/lineage/graph",
    { params: { query: { node: node.id, ...reach } } },
    {
      refetchInterval: ({ state }) =>
        state.data?.nodes.some((one) => one.state === "running" && one.workflow) ? LIVE : IDLE,
    },
  );
  const { nodes = [], cut } = query.data ?? {};
  const jobs = nodes.filter((one) => one.kind === "job").length;
  const shown = `${count(nodes.length - jobs, "dataset")} and ${count(jobs, "job")}`;
  return (
    <>
      <div className="toolbar">
        {controls}
        {cut ? (
          <Cut shown={shown} />
        ) : (
          query.data && (
            <span className="muted">
              {nodes.length > 1
                ? shown
                : `Nothing is known to lie ${reach.direction === "both" ? "before or after" : `${reach.direction} of`} it.`}
            </span>
          )
        )}
        {!cut && deepen && nodes.some((one) => one.more) && (
          <button type="button" className="quiet" onClick={deepen}>
            More lies beyond ··· Go deeper
          </button>
        )}
      </div>
      <Await query={query}>
        {(graph) => <Drawn key={JSON.stringify(reach)} start={node} graph={graph} />}
      </Await>
    </>
  );
}

function Drawn({ start, graph }: { start: Linked; graph: Schemas["LineageGraph"] }) {
  const [, navigate] = useLocation();
  const [selected, select] = useParam("open");
  const layout = useMemo(() => layOut(...nodeDrawing(graph)), [graph]);
  const chosen = layout.shapes.get(selected)?.shape.node;
  const [reveal] = useState({ id: chosen?.id ?? start.id });
  const assetOf = useAssetsAmong(graph.nodes.filter((one) => one.kind === "dataset"));
  const draw = ({ node }: NodeShape) => {
    const props = {
      start: node.id === start.id,
      selected: node === chosen,
      more: node.more ? (node.depth < 0 ? ("before" as const) : ("after" as const)) : undefined,
      onSelect: () => select(node === chosen ? "" : node.id),
      onOpen: () => navigate(nodeUrl(node.id) + location.search),
    };
    return node.kind === "job" ? (
      <JobBox job={node} {...props} />
    ) : (
      <DatasetBox dataset={node} asset={assetOf(node)} {...props} />
    );
  };
  return (
    <div className="beside">
      <Canvas
        label={`The lineage of ${start.name}`}
        layout={layout}
        draw={draw}
        stateOf={({ node }) => node.state ?? undefined}
        selected={selected}
        reveal={reveal}
      >
        <Legend edges={layout.edges} />
      </Canvas>
      {chosen?.kind === "job" && <JobPanel key={chosen.id} job={chosen} onClose={() => select("")} />}
      {chosen?.kind === "dataset" && (
        <DatasetPanel key={chosen.id} dataset={chosen} asset={assetOf(chosen)} onClose={() => select("")} />
      )}
    </div>
  );
}
