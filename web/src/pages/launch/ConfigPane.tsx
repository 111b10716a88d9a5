import { Empty, Refusal } from "../../components/Feedback";
import { useParam } from "../../lib/address";
import { lazy } from "../../lib/lazy";
import type { Draft } from "./draft";
import { Form } from "./Form";
import "./launch.css";

const Editor = lazy(() => import("./Editor"));

export function ConfigPane({ draft }: { draft: Draft }) {
  const [view, setView] = useParam("view", "form");
  return (
    <section className="config-pane" aria-label="Config">
      <div className="toolbar">
        <h2>Config</h2>
        {["Form", "YAML"].map((name) => (
          <button
            key={name}
            type="button"
            className="small"
            aria-pressed={view === name.toLowerCase()}
            onClick={() => setView(name.toLowerCase())}
          >
            {name}
          </button>
        ))}
        <button type="button" className="quiet small push" onClick={draft.reset}>
          Back to the defaults
        </button>
      </div>
      <div className="fill">
        {view === "yaml" ? (
          <Editor draft={draft} />
        ) : draft.values ? (
          <Form draft={draft} />
        ) : (
          <Empty title="The form cannot show this config">
            It is not a valid mapping, or it uses anchors or tags. Go on in YAML.
          </Empty>
        )}
      </div>
      <Verdict draft={draft} />
    </section>
  );
}

function Verdict({ draft }: { draft: Draft }) {
  const { findings, checking, error } = draft;
  const due = findings.filter((one) => one.due).map((one) => one.key?.join("."));
  return (
    <div className="verdict" role="status" aria-label="Check of the config" aria-busy={checking}>
      <Refusal error={error} />
      {findings
        .filter((one) => !one.due)
        .map(({ message, file, line }) => (
          <p key={`${line}${message}`} className="wrong">
            {line !== null && <code>{file === "config" ? `Line ${line}` : `${file}:${line}`} </code>}
            {message}
          </p>
        ))}
      {due.length > 0 && <p className="due">To fill in: {[...new Set(due)].join(", ")}</p>}
      {!error && !findings.length && (
        <p className="muted">{checking ? "Checking…" : "The config is valid."}</p>
      )}
    </div>
  );
}
