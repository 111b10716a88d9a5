/** Places moments across the timeline. A long pause, as before a retry, is folded so that bars stay legible. */

import type { Task } from "./run";

type Stretch = { start: number; end: number };
export type Axis = {
  /** In percent. */
  at: (moment: number) => number;
  /** `after` is the time since the start of its stretch. */
  ticks: { moment: number; after: number }[];
  pauses: Stretch[];
};

const PAUSE = 7;
const MOST_PAUSES = 5;
const SHORTEST_PAUSE = 5;
const STEPS = [0.001, 0.01, 0.1, 1]
  .flatMap((unit) => [unit, 2 * unit, 5 * unit])
  .concat([10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400]);

const length = ({ start, end }: Stretch) => end - start;
const total = (stretches: Stretch[]) => stretches.reduce((sum, one) => sum + length(one), 0);

export function axisOf(tasks: Task[], now: number): Axis {
  const bars = tasks.flatMap((task) =>
    task.attempts.map(({ start, end }) => ({ start, end: end ?? Math.max(now, start) })),
  );
  bars.sort((a, b) => a.start - b.start);
  const first = bars[0]?.start;
  if (first === undefined) return { at: () => 0, ticks: [], pauses: [] };

  const gaps: Stretch[] = [];
  let last = first;
  for (const { start, end } of bars) {
    if (start > last) gaps.push({ start: last, end: start });
    last = Math.max(last, end);
  }
  const busy = last - first - total(gaps);
  const pauses = gaps
    .filter((gap) => length(gap) > Math.max(busy, SHORTEST_PAUSE))
    .sort((a, b) => length(b) - length(a))
    .slice(0, MOST_PAUSES)
    .sort((a, b) => a.start - b.start);

  const scale = (100 - PAUSE * pauses.length) / Math.max(last - first - total(pauses), 0.001);
  const at = (moment: number) => {
    const passed = pauses.filter((pause) => pause.end <= moment);
    return (moment - first - total(passed)) * scale + passed.length * PAUSE;
  };
  const step = STEPS.find((one) => one * scale >= 11) ?? Math.ceil(11 / scale / 86_400) * 86_400;
  const ticks = [first, ...pauses.map((pause) => pause.end)].flatMap((start, position) => {
    const steps = Math.floor(((pauses[position]?.start ?? last) - start) / step);
    return Array.from({ length: steps + 1 }, (_, n) => ({ moment: start + n * step, after: n * step }));
  });
  return { at, ticks, pauses };
}
