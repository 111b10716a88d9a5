/** What lies below the timeline: about the whole run, or about the selected task. */

import type { ReactNode } from "react";
import { Link, useSearch } from "wouter";
import { Await, Empty } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { isActive, StateIcon, stateName } from "../../components/State";
import { useParam } from "../../lib/address";
import { useMay } from "../../lib/session";
import { EditButton } from "./Edits";
import { Events } from "./Events";
import { TraceButton } from "./Failure";
import { Log, RunLogs } from "./Logs";
import { type Select, type Task, useAttempts } from "./run";
import { Rendered, Values } from "./Values";

const TABS = { logs: "Logs", events: "Events", values: "Values", rendered: "Rendered fields" };
type Tab = keyof typeof TABS;

export function Details({ task, select }: { task?: Task; select: Select }) {
  const [wanted] = useParam("tab");
  const tabs: Tab[] = task ? ["logs", "events", "values", "rendered"] : ["logs", "events"];
  const tab = tabs.find((one) => one === wanted) ?? "logs";
  if (task) return <OfTask key={task.label} task={task} tabs={tabs} tab={tab} select={select} />;
  return (
    <>
      <Bar tabs={tabs} tab={tab} title={<h2>Whole run</h2>}>
        <span className="faint">Select a task for its values and rendered fields</span>
      </Bar>
      {tab === "logs" ? <RunLogs select={select} /> : <Events select={select} />}
    </>
  );
}

function Bar(props: { tabs: Tab[]; tab: Tab; title: ReactNode; children: ReactNode }) {
  const search = useSearch();
  const url = (tab: Tab) => {
    const params = new URLSearchParams(search && location.search);
    params.set("tab", tab);
    return `${location.pathname}?${params}`;
  };
  return (
    <div className="run-heading">
      <div className="row">{props.title}</div>
      <nav className="tabs" aria-label="Details">
        {props.tabs.map((tab) => (
          <Link key={tab} href={url(tab)} replace aria-current={tab === props.tab ? "page" : undefined}>
            {TABS[tab]}
          </Link>
        ))}
      </nav>
      <div className="row push">{props.children}</div>
    </div>
  );
}

function OfTask({ task, tabs, tab, select }: { task: Task; tabs: Tab[]; tab: Tab; select: Select }) {
  const query = useAttempts(task);
  const [wanted] = useParam("attempt");
  const attempts = query.data?.attempts ?? [];
  const latest = attempts.at(-1);
  const attempt = attempts.find((one) => String(one.number) === wanted) ?? latest;
  const title = (
    <>
      <StateIcon state={task.state} />
      <h2 className="clip">{task.label}</h2>
      <button
        type="button"
        className="small quiet"
        aria-label="Show the whole run"
        title="Show the whole run"
        onClick={() => select("")}
      >
        <Icon name="close" />
      </button>
    </>
  );

  function content() {
    if (tab === "events")
      return <Events task={task} attempt={wanted ? attempt?.number : undefined} select={select} />;
    if (!attempt) return <Empty title={isActive(task.state) ? "It has not started yet" : "It did not run"} />;
    if (tab === "rendered") return <Rendered task={task} attempt={attempt.number} />;
    if (tab === "values" && attempt === latest) return <Values task={task} />;
    if (tab === "values") return <Empty title="Only the latest attempt's values are kept" />;
    // The failure above the timeline is that of the last attempt.
    const error = attempt === latest && task.state === "failed" ? null : attempt.error;
    return (
      <>
        {error && (
          <div className="notice danger row run-attempt-error">
            <code className="clip">{error.message}</code>
            <TraceButton error={error} />
          </div>
        )}
        <Log key={attempt.file} file={attempt.file} live={isActive(attempt.state)} />
      </>
    );
  }

  return (
    <>
      <Bar tabs={tabs} tab={tab} title={title}>
        {attempts.length > 1 && (
          <select
            aria-label="Attempt"
            value={wanted}
            onChange={(event) => select(task.label, Number(event.target.value))}
          >
            <option value="">
              {tab === "events" ? "All attempts" : `Latest attempt (${latest?.number})`}
            </option>
            {attempts.map(({ number, state }) => (
              <option key={number} value={number}>
                Attempt {number}: {stateName(state)}
              </option>
            ))}
          </select>
        )}
        {useMay("operator") && (
          <>
            <EditButton edit="clear" task={task.label} className="small">
              Clear task
            </EditButton>
            <EditButton edit="mark" task={task.label} className="small">
              Mark task
            </EditButton>
          </>
        )}
      </Bar>
      <Await query={query}>{content}</Await>
    </>
  );
}
