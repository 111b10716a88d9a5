/** Each state has a shape of its own, so that colour is never the only sign. */

import type { State } from "../api/client";

const DISC = "M8 1a7 7 0 1 0 0 14A7 7 0 0 0 8 1Z";

/** On a 16 by 16 grid: what is filled, what is cut out of it with a line, and what is drawn with a line. */
export const SHAPES: Record<State, { fill?: string; cut?: string; line?: string }> = {
  success: { fill: DISC, cut: "m4.8 8.2 2.2 2.2 4.2-4.6" },
  failed: {
    fill: "M3 1.5h10A1.5 1.5 0 0 1 14.5 3v10a1.5 1.5 0 0 1-1.5 1.5H3A1.5 1.5 0 0 1 1.5 13V3A1.5 1.5 0 0 1 3 1.5Z",
    cut: "m5.3 5.3 5.4 5.4m0-5.4-5.4 5.4",
  },
  upstream_failed: { line: "M8 2.2 14.2 13.5H1.8ZM8 7v2.2M8 11.3v.1" },
  running: { line: "M8 2a6 6 0 1 1-6 6" },
  queued: { line: "M4 2h8M4 14h8M5 2c0 5 6 7 6 12M11 2c0 5-6 7-6 12" },
  waiting: { line: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11Z" },
  skipped: { line: "m3 4 4 4-4 4m6-8 4 4-4 4" },
  cancelled: { line: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2ZM4 12l8-8" },
  removed: { line: "M3.5 8h9" },
};

export const STATES = Object.keys(SHAPES) as State[];

export const stateName = (state: State) => state.replace("_", " ");

export const isActive = (state: State) => state === "waiting" || state === "queued" || state === "running";

export function StateIcon({ state, size = 16 }: { state: State; size?: number }) {
  const { fill, cut, line } = SHAPES[state];
  return (
    <svg
      className="state-icon"
      data-state={state}
      viewBox="0 0 16 16"
      width={size}
      height={size}
      role="img"
      aria-label={stateName(state)}
    >
      {fill && <path d={fill} className="fill" />}
      {cut && <path d={cut} className="cut" />}
      {line && <path d={line} />}
    </svg>
  );
}

export function StateBadge({ state, name = stateName(state) }: { state: State; name?: string }) {
  return (
    <span className="badge" data-state={state}>
      <span aria-hidden>
        <StateIcon state={state} size={14} />
      </span>
      {name}
    </span>
  );
}
