import cronstrue from "cronstrue";
import type { Schemas } from "../api/client";
import { usePreferences } from "../lib/preferences";

type Starter = Schemas["Starter"];

/** What starts a workflow. A cron's times are in its own zone, which is named unless it is the reader's. */
export function ScheduleWords({ starters }: { starters: Starter[] }) {
  const { zone } = usePreferences();
  if (starters.length === 0) return <span className="faint">No schedule</span>;
  const words = starters.map((starter) => inWords(starter, zone)).join("; ");
  return <span title={[words, ...starters.flatMap((starter) => starter.crons)].join("\n")}>{words}</span>;
}

function inWords({ kind, when, crons, timezone }: Starter, zone: string): string {
  if (kind === "cron")
    return `${crons.map(cronWords).join("; ")}${timezone === zone ? "" : ` (${timezone})`}`;
  if (kind === "once") return "Once";
  if (kind === "continuous") return "Whenever the last run has ended";
  if (kind === "assets") return `After ${when}`;
  // An interval comes as "every 2 days, 1:30:00".
  const text = when.replace(/(\d+):(\d\d):(\d\d(?:\.\d+)?)$/, (_, ...parts) =>
    ["h", "min", "s"]
      .flatMap((unit, at) => (Number(parts[at]) ? `${Number(parts[at])} ${unit}` : []))
      .join(" "),
  );
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function cronWords(cron: string): string {
  const fields = cron.trim().split(/\s+/);
  // The scheduler reads a sixth field as seconds, which cronstrue expects first.
  const expression = [...fields.slice(5, 6), ...fields.slice(0, 5), ...fields.slice(6)].join(" ");
  try {
    return cronstrue
      .toString(expression, { use24HourTimeFormat: true, logicalAndDayFields: false })
      .replace(/^At ([\d:]+)$/, "Daily at $1");
  } catch {
    return cron;
  }
}
