import { type ReactNode, useRef, useState } from "react";
import { ROW } from "./Timeline";

const KEY = "run-split";
const AROUND_ROWS = 84;

/** Until someone moves the line, the upper part takes what its `wanted` rows need, up to nearly half. */
export function Split({ above, below, wanted }: { above: ReactNode; below: ReactNode; wanted: number }) {
  const whole = useRef<HTMLDivElement>(null);
  const [share, setShare] = useState(Number(localStorage.getItem(KEY)) || null);
  const [rows] = useState(Math.max(wanted, 5));
  const moveTo = (y: number) => {
    const { top, height } = (whole.current as HTMLElement).getBoundingClientRect();
    const next = Math.min(Math.max(((y - top) / height) * 100, 15), 85);
    localStorage.setItem(KEY, String(next));
    setShare(next);
  };
  return (
    <div ref={whole} className="run-split">
      <div style={{ flex: "none", height: share ? `${share}%` : `min(48%, ${rows * ROW + AROUND_ROWS}px)` }}>
        {above}
      </div>
      <hr
        tabIndex={0}
        aria-label="Height of the timeline"
        aria-valuenow={Math.round(share ?? 48)}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={(event) =>
          event.currentTarget.hasPointerCapture(event.pointerId) && moveTo(event.clientY)
        }
        onKeyDown={(event) => {
          const step = { ArrowUp: -ROW, ArrowDown: ROW }[event.key];
          if (step) moveTo(event.currentTarget.getBoundingClientRect().top + step);
        }}
      />
      <div>{below}</div>
    </div>
  );
}
