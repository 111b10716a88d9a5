/** How a dataset, a job, a run and an origin look, wherever they stand. */

import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Schemas } from "../../api/client";
import type { Edge } from "../../components/canvas/layout";
import { Icon } from "../../components/Icon";
import { StateBadge, StateIcon } from "../../components/State";
import { assetUrl, nodeUrl, runUrl } from "../../lib/address";
import { datasetWords, isAsset, type Named } from "../../lib/datasets";
import type { Asset } from "../assets/data";
import { boxWords, statusWords } from "../assets/Status";
import { type Job, jobWords, ORIGINS, type Origin } from "./boxes";
import "./marks.css";

type Run = Schemas["JobRun"];

/** One that is not `known` has only been declared, and has no page. */
export type Linked = Named & { id: string; known?: boolean };

/** An asset needs no id. */
export function NodeLink({ node, placed }: { node: Named & Partial<Linked>; placed?: boolean }) {
  const words = node.id?.startsWith("j") ? undefined : datasetWords(node);
  const href =
    node.known !== false && (node.id && !(words && isAsset(node)) ? nodeUrl(node.id) : assetUrl(node.name));
  const { name } = words ?? node;
  return (
    <span className="node-link" title={`${node.name}\n${node.namespace}`}>
      {words && <Icon name={words.icon} />}
      {href ? (
        <Link className="clip" href={href}>
          {name}
        </Link>
      ) : (
        <span className="clip">{name}</span>
      )}
      {placed && <span className="faint clip">{words?.place ?? node.namespace}</span>}
    </span>
  );
}

export const RunBadge = ({ run }: { run: Run }) =>
  run.state === "unknown" ? <span className="tag">unknown</span> : <StateBadge state={run.state} />;

/** Ours opens on the run's page, at its attempt. For any other, its events are all that there is. */
export function RunLink({ run, job }: { run: Run; job: Job | null }) {
  const task = job?.task && (run.index === null ? job.task : `${job.task}[${run.index}]`);
  const attempt = task && run.attempt ? `&attempt=${run.attempt}` : "";
  return run.run_id ? (
    <Link className="mono" href={runUrl(run.run_id, task) + attempt}>
      {run.run_id.slice(0, 8)}
    </Link>
  ) : (
    // Such ids begin with the time, so it is their end that differs.
    <Link
      className="mono"
      title={`The events of ${run.id}`}
      href={`/lineage/events?run=${encodeURIComponent(run.id)}`}
    >
      …{run.id.slice(-7)}
    </Link>
  );
}

export const Origins = ({ origins }: { origins: Origin[] }) =>
  origins.map((origin) => (
    <span key={origin} className="tag origin" data-kind={origin} title={ORIGINS[origin]}>
      {origin}
    </span>
  ));

const LEGEND: [kind: string, name: string, meaning: string][] = [
  ...Object.entries(ORIGINS).map(([kind, meaning]): [string, string, string] => [kind, kind, meaning]),
  ["data", "passed as a value", "One task loads another's value, and with it what that was made from"],
  ["feeds", "gives its value", "It is copied, computed or aggregated into the other"],
  ["steers", "steers it", "It is used in a filter, a join, a grouping, an order or a condition"],
];

/** Of the kinds of edge that are there. */
export function Legend({ edges }: { edges: Edge[] }) {
  const kinds = new Set(edges.map((edge) => edge.kind));
  return (
    <ul className="legend" aria-label="Legend">
      {LEGEND.filter(([kind]) => kinds.has(kind)).map(([kind, name, meaning]) => (
        <li key={kind} title={meaning}>
          <svg className="wires" width="26" height="8" aria-hidden="true">
            <g data-kind={kind}>
              <path d="M0 4h26" />
            </g>
          </svg>
          {name}
        </li>
      ))}
    </ul>
  );
}

export function BoxHead(props: { mark: ReactNode; name: string; place: string }) {
  return (
    <span className="piece-head">
      {props.mark}
      <span className="piece-words">
        <strong className="clip">{props.name}</strong>
        <small>
          <span className="clip">{props.place}</span>
        </small>
      </span>
    </span>
  );
}

type BoxProps = {
  selected: boolean;
  onSelect: () => void;
  onOpen?: () => void;
  /** The graph is around this one. */
  start?: boolean;
  /** The side on which it has edges that are not drawn. */
  more?: "before" | "after";
};

function Box(props: BoxProps & { node: Named; className: string; state?: string; children: ReactNode }) {
  const { node, more } = props;
  return (
    <button
      type="button"
      className={`piece ${props.className}`}
      data-state={props.state}
      data-more={more}
      aria-current={props.start || undefined}
      aria-pressed={props.selected}
      title={`${node.name}\n${node.namespace}${more ? "\nMore lies beyond it." : ""}`}
      onClick={props.onSelect}
      onDoubleClick={props.onOpen}
    >
      {props.children}
    </button>
  );
}

type DatasetProps = BoxProps & { dataset: Named; asset?: Asset; unseen?: boolean };

export function DatasetBox({ dataset, asset, unseen, ...rest }: DatasetProps) {
  const { icon, name, place } = datasetWords(dataset);
  const state = asset && statusWords(asset)[1];
  const mark = <span aria-hidden>{state ? <StateIcon state={state} /> : <Icon name={icon} />}</span>;
  return (
    <Box {...rest} node={dataset} className={unseen ? "dataset unseen-yet" : "dataset"} state={state}>
      <BoxHead mark={mark} name={name} place={asset ? boxWords(asset) : place} />
    </Box>
  );
}

export function JobBox({ job, ...rest }: BoxProps & { job: Schemas["LineageNode"] }) {
  const state = job.state === "unknown" ? undefined : (job.state ?? undefined);
  return (
    <Box {...rest} node={job} className="job" state={state}>
      <BoxHead mark={state && <StateIcon state={state} />} {...jobWords(job)} />
    </Box>
  );
}
