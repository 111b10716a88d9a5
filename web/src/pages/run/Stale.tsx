import { useState } from "react";
import { api, IDLE, type Schemas } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { Time } from "../../components/Time";
import { count } from "../../lib/amounts";
import { NodeLink } from "../lineage/Marks";
import { useRun } from "./run";

const NAMED = 4;

/** The datasets that the run did not write, and those that are made from them. */
export function Stale() {
  const [open, setOpen] = useState(false);
  const params = { path: { id: useRun().id } };
  const { data } = api.useQuery("get", "/api/runs/{id}/stale", { params }, { refetchInterval: IDLE });
  if (!data?.datasets.length) return null;
  const { datasets, cut } = data;
  const still = datasets.filter((one) => !one.written_since);
  const since = datasets.length - still.length;
  return (
    <section className={`notice row run-stale ${still.length ? "warning" : ""}`} aria-label="Stale datasets">
      <h2>
        It left {cut && "over "}
        {count(datasets.length, "dataset")} stale
      </h2>
      {still.slice(0, NAMED).map((one) => (
        <NodeLink key={one.id} node={one} />
      ))}
      <span className="muted number">
        {still.length > NAMED && `and ${(still.length - NAMED).toLocaleString()} more. `}
        {since > 0 && `${since.toLocaleString()} ${since === 1 ? "has" : "have"} been written since.`}
      </span>
      <button type="button" className="small push" onClick={() => setOpen(true)}>
        Show why
      </button>
      {open && (
        <Dialog title="Stale datasets" className="run-stale-list" onClose={() => setOpen(false)}>
          <form method="dialog" className="stack">
            <div className="fill card">
              <Rows datasets={datasets} />
            </div>
            {cut && <p className="muted">There are more. These are the nearest.</p>}
            <footer>
              <button type="submit">Close</button>
            </footer>
          </form>
        </Dialog>
      )}
    </section>
  );
}

const Rows = ({ datasets }: { datasets: Schemas["StaleDataset"][] }) => (
  <table>
    <thead>
      <tr>
        <th>Dataset</th>
        <th>Why</th>
        <th>Last written</th>
      </tr>
    </thead>
    <tbody>
      {datasets.map((one) => (
        <tr key={one.id}>
          <td>
            <NodeLink node={one} placed />
          </td>
          <td className="muted wrap">
            {one.depth === 0
              ? `${one.tasks.join(", ")} should have written it`
              : `It lies ${count(one.depth, "job")} downstream`}
          </td>
          <td>
            {one.last_written_at ? <Time at={one.last_written_at} /> : <span className="faint">Never</span>}{" "}
            {one.written_since && <span className="tag">after this run</span>}
          </td>
        </tr>
      ))}
    </tbody>
  </table>
);
