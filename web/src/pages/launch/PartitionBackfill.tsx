/** A run of a partitioned job for each chosen partition. */

import { type FormEvent, useState } from "react";
import { useLocation } from "wouter";
import { api, type Schemas } from "../../api/client";
import { Await, Refusal } from "../../components/Feedback";
import { launchedUrl } from "../../lib/address";
import { count } from "../../lib/amounts";
import { type PartitionMap, usePartitions } from "../assets/data";
import { usePartitionChoice } from "../assets/PartitionChoice";
import { ConfigPane } from "./ConfigPane";
import { useDraft } from "./draft";
import { Earlier } from "./Earlier";

type Props = { workflow: Schemas["Workflow"] };

export const PartitionBackfill = ({ workflow }: Props) => (
  <Await query={usePartitions({ workflow: workflow.id })}>
    {(map) => <Pad workflow={workflow} map={map} />}
  </Await>
);

function Pad({ workflow, map }: Props & { map: PartitionMap }) {
  const [, navigate] = useLocation();
  const { keys, view } = usePartitionChoice(map);
  const draft = useDraft(workflow, undefined, keys[0] ?? map.keys.at(-1));
  const [limit, setLimit] = useState("10");
  const create = api.useMutation("post", "/api/workflows/{id}/partitions/backfill", {
    gcTime: 0,
    onSuccess: (launched) => navigate(launchedUrl(launched) ?? ""),
  });
  const submit = (event: FormEvent) => {
    event.preventDefault();
    const body = {
      partitions: keys,
      yaml: draft.changed ? draft.text : null,
      max_active_runs: Number(limit),
    };
    create.mutate({ params: { path: { id: workflow.id } }, body });
  };
  return (
    <div className="launchpad backfill of-partitions">
      <form className="launch-options stack" onSubmit={submit}>
        <label className="field">
          Runs at once
          <input
            type="number"
            min={1}
            max={10_000}
            required
            value={limit}
            onChange={(event) => setLimit(event.target.value)}
          />
        </label>
        <Refusal error={create.error} />
        <button type="submit" className="primary" disabled={keys.length === 0 || create.isPending}>
          {keys.length ? `Start ${count(keys.length, "run")}` : "Choose partitions"}
        </button>
        <Earlier workflow={workflow.id} />
      </form>
      {view}
      <ConfigPane draft={draft} />
    </div>
  );
}
