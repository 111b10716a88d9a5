/** Asks what to materialize, and shows the runs that it would take before it starts them. */

import { keepPreviousData } from "@tanstack/react-query";
import { type FormEvent, type ReactNode, useMemo, useState } from "react";
import { useLocation } from "wouter";
import { api, type Schemas } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { Await, Refusal } from "../../components/Feedback";
import { launchedUrl } from "../../lib/address";
import { count } from "../../lib/amounts";
import { useMay } from "../../lib/session";
import { useSettled } from "../../lib/settled";
import { usePartitions } from "./data";
import { PartitionField } from "./PartitionField";
import "./assets.css";

const ONLY = {
  all: ["Everything", []],
  outdated: ["What is stale, missing or failed", ["stale", "missing", "failed"]],
  stale: ["What is stale", ["stale"]],
  missing: ["What is missing", ["missing"]],
  failed: ["What failed", ["failed"]],
} satisfies Record<string, [string, Schemas["AssetChoice"]["only"]]>;
const LISTED = 100;

type Wish = {
  /** What the assets are called in the title. */
  subject: string;
  assets: string[];
  /** One of them that has partitions, whose keys are offered. */
  keysOf?: string;
  /** When they have been chosen already. */
  partitions?: string[];
  only?: keyof typeof ONLY;
  onlyChecks?: boolean;
  yaml?: string;
};

/** A viewer gets none. The dialog keeps the wish as it was at the click. */
export function MaterializeButton(props: Wish & { className?: string; children: ReactNode }) {
  const [wish, setWish] = useState<Wish>();
  if (!useMay("operator")) return null;
  return (
    <>
      <button
        type="button"
        className={props.className}
        disabled={props.assets.length === 0 || props.partitions?.length === 0}
        onClick={() => setWish(props)}
      >
        {props.children}
      </button>
      {wish && <Materialize {...wish} onClose={() => setWish(undefined)} />}
    </>
  );
}

function Materialize({
  onClose,
  assets,
  keysOf,
  onlyChecks = false,
  ...wish
}: Wish & { onClose: () => void }) {
  const [, navigate] = useLocation();
  const [only, setOnly] = useState(wish.only ?? "all");
  const [upstream, setUpstream] = useState(false);
  const [typed, setTyped] = useState<{ first?: string; last?: string }>({});
  const [yaml, setYaml] = useState(wish.yaml ?? "");
  const map = usePartitions({ asset: wish.partitions ? undefined : keysOf });
  const asksKeys = Boolean(keysOf && !wish.partitions);
  const usual = only === "all" ? (map.data?.keys.at(-1) ?? "") : "";
  const { first = usual, last = usual } = typed;
  const choice = useMemo(() => {
    const range = asksKeys ? [first && first === last ? first : `${first}...${last}`] : [];
    // To sift all partitions takes no range, which would have to fit every asset.
    const partitions = wish.partitions ?? (only !== "all" && !first && !last ? [] : range);
    return { assets, partitions, upstream, only: ONLY[only][1], only_checks: onlyChecks };
  }, [assets, wish.partitions, asksKeys, first, last, upstream, only, onlyChecks]);
  const settled = useSettled(choice);
  const isSettled = settled === choice && !(asksKeys && map.isPending);
  const preview = api.useQuery(
    "post",
    "/api/assets/preview",
    { body: settled },
    { enabled: isSettled, placeholderData: keepPreviousData, gcTime: 0 },
  );
  const start = api.useMutation("post", "/api/assets/materialize", {
    gcTime: 0,
    onSuccess(launched) {
      const url = launchedUrl(launched);
      if (url) navigate(url);
      onClose();
    },
  });
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const limit = Number(new FormData(event.currentTarget).get("limit") ?? 1);
    start.mutate({ body: { ...choice, yaml: yaml.trim() ? yaml : null, max_active_runs: limit } });
  };
  const isCurrent = isSettled && !preview.isPlaceholderData;
  const runs = preview.data?.total ?? 0;
  const title = `${onlyChecks ? "Run the checks of" : "Materialize"} ${wish.subject}`;
  return (
    <Dialog title={title} className="materialize" onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        {asksKeys && (
          <div className="pair">
            {(["first", "last"] as const).map((end) => (
              <PartitionField
                key={end}
                label={end === "first" ? "From partition" : "To partition"}
                placeholder={`The ${end}`}
                partitions={map}
                value={end === "first" ? first : last}
                onChange={(value) => setTyped({ first, last, [end]: value })}
              />
            ))}
          </div>
        )}
        {!onlyChecks && (
          <div className="pair">
            <select
              aria-label="What to make"
              value={only}
              onChange={(event) => setOnly(event.target.value as keyof typeof ONLY)}
            >
              {Object.entries(ONLY).map(([value, [name]]) => (
                <option key={value} value={value}>
                  {name}
                </option>
              ))}
            </select>
            <label className="row">
              <input type="checkbox" checked={upstream} onChange={() => setUpstream(!upstream)} />
              With all that is upstream
            </label>
          </div>
        )}
        <section aria-label="Preview" aria-busy={!isCurrent}>
          <Await query={preview}>{(plan) => <Plan plan={plan} />}</Await>
        </section>
        <details open={Boolean(wish.yaml)}>
          <summary className="muted">Config</summary>
          <textarea
            className="mono"
            aria-label="Config as YAML"
            placeholder="YAML, for every run"
            rows={5}
            spellCheck={false}
            value={yaml}
            onChange={(event) => setYaml(event.target.value)}
          />
        </details>
        <Refusal error={start.error} />
        <footer>
          {runs > 1 && (
            <label className="row muted at-once">
              <input type="number" name="limit" min={1} max={10_000} defaultValue={10} required />
              at once
            </label>
          )}
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" className="primary" disabled={!isCurrent || !runs || start.isPending}>
            {runs ? `Start ${count(runs, "run")}` : "Start"}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function Plan({ plan: { assets, runs, total } }: { plan: Schemas["Preview"] }) {
  if (total === 0) return <p className="notice">There is nothing to do.</p>;
  const checks = assets.length ? [] : [...new Set(runs.flatMap((run) => run.checks ?? []))];
  return (
    <ul className="card plan">
      {assets.slice(0, LISTED).map(({ key, partitions, first, last }) => (
        <li key={key} className="row">
          <span className="clip">{key}</span>
          {partitions !== null && (
            <span className="muted number push">
              {partitions === 1 ? first : `${count(partitions, "partition")}, ${first} to ${last}`}
            </span>
          )}
        </li>
      ))}
      {assets.length > LISTED && <li className="muted">and {count(assets.length - LISTED, "other")}</li>}
      {checks.map((check) => (
        <li key={check}>{check}</li>
      ))}
    </ul>
  );
}
