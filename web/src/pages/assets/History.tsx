/** What has happened to an asset, and the results of its checks. */

import { Link } from "wouter";
import type { State } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { Metadata } from "../../components/Metadata";
import { StateBadge } from "../../components/State";
import { Time } from "../../components/Time";
import { runUrl, useParam } from "../../lib/address";
import { type AssetProps, type Entry, useHistory } from "./data";
import { CHECKS, CheckBadge } from "./Status";
import "./assets.css";

const PAGE = 50;

function outcome({ kind, passed, warns }: Entry): [name: string, like: State] {
  if (kind === "check") return CHECKS[passed ? "passed" : warns ? "warned" : "failed"];
  if (kind === "failure") return ["failed", "failed"];
  return [kind === "observation" ? "observed" : "materialized", "success"];
}

export function Entries({ entries, placed }: { entries: Entry[]; placed?: boolean }) {
  return (
    <ol className="asset-entries" aria-label="History">
      {entries.map((entry) => {
        const [name, like] = outcome(entry);
        return (
          <li key={entry.id}>
            <div className="row">
              <StateBadge state={like} name={name} />
              {entry.check && <strong>{entry.check}</strong>}
              {placed && entry.partition !== null && <span className="mono">{entry.partition}</span>}
              <Link className="push" title="Open its run" href={runUrl(entry.run_id, entry.task)}>
                <Time at={entry.at} precision="second" />
              </Link>
            </div>
            {entry.message && <p className="wrap">{entry.message}</p>}
            <Metadata entries={entry.metadata} />
          </li>
        );
      })}
    </ol>
  );
}

export function History({ asset, check }: AssetProps & { check?: string }) {
  const [before, setBefore] = useParam("before");
  const query = useHistory(asset, { check, before: Number(before) || undefined, limit: PAGE });
  const next = query.data?.next;
  return (
    <div className="lineage-list">
      <div className="fill padded" key={before}>
        <Await query={query}>
          {({ items }) =>
            items.length ? <Entries entries={items} placed /> : <Empty title="Nothing is on record" />
          }
        </Await>
      </div>
      {(before || next) && (
        <nav className="row pager" aria-label="Pages">
          <button type="button" disabled={!before} onClick={() => setBefore("")}>
            Newest
          </button>
          <button type="button" disabled={!next} onClick={() => setBefore(String(next))}>
            Older
          </button>
        </nav>
      )}
    </div>
  );
}

export function Checks({ asset }: AssetProps) {
  const checks = asset.check_results;
  const [name, choose] = useParam("check");
  const [, setBefore] = useParam("before");
  const chosen = checks.find((one) => one.name === name) ?? checks[0];
  return (
    <div className="beside">
      <nav className="side-list namespaces asset-checks" aria-label="Checks">
        {checks.map((check) => (
          <button
            type="button"
            key={check.name}
            className="quiet"
            aria-pressed={check === chosen}
            onClick={() => {
              choose(check.name);
              setBefore("");
            }}
          >
            <span className="clip">{check.name}</span>
            <CheckBadge status={check.status} />
            <small>
              {check.description} {check.blocking && "If it fails, nothing downstream is made."}
            </small>
          </button>
        ))}
      </nav>
      <History key={chosen?.name} asset={asset} check={chosen?.name} />
    </div>
  );
}
