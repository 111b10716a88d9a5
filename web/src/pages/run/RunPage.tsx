import { keepPreviousData } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { useParams } from "wouter";
import { api, IDLE, LIVE, queries, type Schemas } from "../../api/client";
import { Await } from "../../components/Feedback";
import { isActive, STATES } from "../../components/State";
import { useParam } from "../../lib/address";
import { useSettled } from "../../lib/settled";
import { Details } from "./Details";
import { Failure } from "./Failure";
import { Header } from "./Header";
import { RunContext, useRun } from "./run";
import { Split } from "./Split";
import { Stale } from "./Stale";
import { Timeline } from "./Timeline";
import "./run.css";

export default function RunPage() {
  const { id = "" } = useParams();
  return <Loaded key={id} id={id} />;
}

function Loaded({ id }: { id: string }) {
  // The page filters a whole run by itself. Only one with too many copies to list needs the server for that.
  const [isAbridged, setAbridged] = useState(false);
  const [[text], [state], [task]] = [useParam("name"), useParam("state"), useParam("task")];
  const wanted = useSettled({ text, state: STATES.find((one) => one === state), task });
  const query = api.useQuery(
    "get",
    "/api/runs/{id}/timeline",
    { params: { path: { id }, query: isAbridged ? wanted : {} } },
    {
      refetchInterval: ({ state }) => (state.data && isActive(state.data.run.state) ? LIVE : IDLE),
      placeholderData: keepPreviousData,
    },
  );
  if (query.data?.unlisted && !isAbridged) setAbridged(true);
  return (
    <Await query={query}>
      {(timeline) => (
        <RunContext value={{ ...timeline, id: timeline.run.run_id }}>
          <Run />
        </RunContext>
      )}
    </Await>
  );
}

function Run() {
  const { run, tasks, unlisted } = useRun();
  const ended = (task: Schemas["TimelineRow"]) => task.attempts.at(-1)?.end ?? Number.MAX_VALUE;
  const failed = tasks.filter((task) => task.state === "failed").sort((a, b) => ended(a) - ended(b));
  // An empty `task` is the whole run, by choice. Without one, a failed run opens on its first failure.
  const [chosen, choose] = useParam("task", UNCHOSEN);
  const [, setAttempt] = useParam("attempt");
  const [, setPage] = useParam("page");
  const opening = chosen === UNCHOSEN && run.state === "failed" ? failed[0]?.label : undefined;
  const selected =
    tasks.find((task) => task.label === (opening ?? chosen)) ??
    (unlisted ? undefined : copyAt(tasks, chosen));
  const select = (label: string, attempt?: number) => {
    choose(label);
    setAttempt(attempt ? String(attempt) : "");
    setPage("");
  };
  // So that it stays selected through a retry.
  useEffect(() => {
    if (opening) choose(opening);
  });
  useLastAnswers(`${run.state} ${selected?.state} ${selected?.attempts.length}`);

  return (
    <>
      <Header />
      {failed.length > 0 && <Failure failed={failed} selected={selected} select={select} />}
      {(run.state === "failed" || run.state === "cancelled") && <Stale />}
      <Split
        above={<Timeline selected={selected} select={select} />}
        below={<Details task={selected} select={select} />}
        wanted={tasks.length}
      />
    </>
  );
}

const UNCHOSEN = "\0";

/** Lineage knows a copy by its position, also one whose label has a key. */
function copyAt(tasks: Schemas["TimelineRow"][], label: string) {
  const [, start, index] = /^(.*\[)(\d+)\]$/.exec(label) ?? [];
  return start ? tasks.filter((task) => task.label.startsWith(start))[Number(index)] : undefined;
}

/** The parts of the page stop asking when their task or run ends, so they ask once more then. */
function useLastAnswers(progress: string) {
  const seen = useRef(progress);
  useEffect(() => {
    if (seen.current === progress) return;
    seen.current = progress;
    void queries.invalidateQueries({
      predicate: ({ queryKey: [, path] }) =>
        /^\/api\/runs\/\{id\}\/(events|output|values|attempts)$/.test(String(path)),
    });
  }, [progress]);
}
