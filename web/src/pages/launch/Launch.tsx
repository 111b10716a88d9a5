import { type FormEvent, useState } from "react";
import { Link, useLocation } from "wouter";
import { api, type Schemas } from "../../api/client";
import { Await, Empty, Problem, Refusal } from "../../components/Feedback";
import { Icon } from "../../components/Icon";
import { runUrl, useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import { usePreferences } from "../../lib/preferences";
import { fromZone } from "../../lib/time";
import { usePartitions } from "../assets/data";
import { MaterializeButton } from "../assets/Materialize";
import { PartitionField } from "../assets/PartitionField";
import { ConfigPane } from "./ConfigPane";
import { write } from "./document";
import { useDraft } from "./draft";
import { Frame } from "./Frame";
import { TaskChoice } from "./TaskChoice";
import { useExactly } from "./useExactly";

type Workflow = Schemas["Workflow"];

export default function Launch() {
  const [from] = useParam("from");
  return (
    <Frame title="Launch">
      {(workflow) =>
        from ? <FromRun key={from} workflow={workflow} run={from} /> : <Pad workflow={workflow} />
      }
    </Frame>
  );
}

function FromRun({ workflow, run }: { workflow: Workflow; run: string }) {
  const query = useExactly<Schemas["RunConfig"]>("/api/runs/{id}/config", run);
  return (
    <Await query={query}>
      {(config) =>
        config.assets ? <AssetsAgain {...config} /> : <Pad workflow={workflow} earlier={{ run, ...config }} />
      }
    </Await>
  );
}

function AssetsAgain({ assets, only_checks, partition, config }: Schemas["RunConfig"]) {
  const subject = count(assets?.length ?? 0, "asset");
  return (
    <Empty title={`That run was for ${subject}, and not for the whole workflow`}>
      <MaterializeButton
        className="primary"
        subject={subject}
        assets={assets ?? []}
        partitions={partition === null ? undefined : [partition]}
        onlyChecks={only_checks}
        yaml={Object.keys(config).length ? write(config) : undefined}
      >
        {only_checks ? "Run their checks again…" : "Materialize again…"}
      </MaterializeButton>
    </Empty>
  );
}

function Pad({
  workflow,
  earlier,
}: {
  workflow: Workflow;
  earlier?: Schemas["RunConfig"] & { run: string };
}) {
  const partitions = usePartitions({ workflow: workflow.partitioned ? workflow.id : undefined });
  const [typed, setPartition] = useState(earlier?.partition ?? undefined);
  const partition = typed ?? partitions.data?.keys.at(-1);
  const draft = useDraft(workflow, earlier, partition || undefined);
  const { zone } = usePreferences();
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  const [date, setDate] = useState("");
  const trigger = api.useMutation("post", "/api/workflows/{id}/trigger", {
    gcTime: 0,
    onSuccess: (run) => navigate(runUrl(run.run_id)),
  });
  const launch = (event: FormEvent) => {
    event.preventDefault();
    const body = { ...draft.body, name: name || null, logical_date: date ? fromZone(date, zone) : null };
    trigger.mutate({ params: { path: { id: workflow.id } }, body });
  };
  const noTasks = draft.choice.tasks?.length === 0;
  const sent = trigger.variables?.body;
  return (
    <div className="launchpad">
      <ConfigPane draft={draft} />
      <form className="launch-options stack" onSubmit={launch}>
        {earlier && (
          <p className="muted">
            The config began as that of run <Link href={runUrl(earlier.run)}>{earlier.run.slice(0, 8)}</Link>.
          </p>
        )}
        {workflow.partitioned && (
          <PartitionField
            label="Partition"
            partitions={partitions}
            value={partition ?? ""}
            onChange={setPartition}
            required
          />
        )}
        <label className="field">
          Logical date
          <input
            type="datetime-local"
            max="8999-12-31T23:59"
            value={date}
            onChange={(event) => setDate(event.target.value)}
          />
          <small>In {zone}. If left empty, now.</small>
        </label>
        <label className="field">
          Run name
          <input
            placeholder="Optional"
            maxLength={250}
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
        </label>
        <TaskChoice tasks={workflow.tasks} draft={draft} />
        {!noTasks && !draft.checking && draft.taskProblems.length > 0 && (
          <div className="notice warning" role="alert">
            {draft.taskProblems.map((fault) => (
              <Problem key={fault.message} fault={fault} />
            ))}
          </div>
        )}
        {sent?.yaml === draft.text && sent.tasks === draft.choice.tasks && <Refusal error={trigger.error} />}
        <button
          type="submit"
          className="primary"
          disabled={trigger.isPending || partitions.isLoading || draft.masked || noTasks}
        >
          <Icon name="play" />
          Launch
        </button>
        {draft.masked && <p className="muted">First enter the secrets that are shown as ***.</p>}
      </form>
    </div>
  );
}
