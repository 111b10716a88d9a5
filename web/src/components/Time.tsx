import { usePreferences } from "../lib/preferences";
import { formatDuration, formatRelative, formatTime, type Precision, useNow } from "../lib/time";

/** A moment in the chosen time zone, or with `relative` as "5 min ago". */
export function Time({
  at,
  relative,
  precision,
}: {
  at: string | null;
  relative?: boolean;
  precision?: Precision;
}) {
  const { zone } = usePreferences();
  const now = useNow(relative ? 10_000 : null);
  if (at === null) return <span className="faint">–</span>;
  return (
    <time dateTime={at} title={`${formatTime(at, zone, "second")} ${zone}`}>
      {relative ? formatRelative(at, now) : formatTime(at, zone, precision)}
    </time>
  );
}

/** It counts on while there is no end. */
export function Duration({ from, to }: { from: string | null; to: string | null }) {
  const now = useNow(from !== null && to === null ? 1000 : null);
  if (from === null) return <span className="faint">–</span>;
  return (
    <span className="number">{formatDuration((to === null ? now : Date.parse(to)) - Date.parse(from))}</span>
  );
}
