import { Link } from "wouter";
import type { State } from "../../api/client";
import { SHAPES, stateName } from "../../components/State";
import { usePreferences } from "../../lib/preferences";
import { formatDuration, formatTime } from "../../lib/time";

/** `took` is in milliseconds. */
export type Sample = { key: string; at: string; took: number | null; state?: State; url: string };

const [WIDTH, LEFT, TOP, BOTTOM] = [1100, 76, 12, 22];
const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600, 43_200].map(
    (seconds) => seconds * 1000,
  ),
);

/** A bar for each run, from zero, and a line at the median of those that succeeded. */
export function Trend({ title, samples, height }: { title: string; samples: Sample[]; height: number }) {
  const { zone } = usePreferences();
  const longest = Math.max(1, ...samples.map(({ took }) => took ?? 0));
  const step = STEPS.find((one) => one * 4 >= longest) ?? Math.ceil(longest / 4 / 86_400_000) * 86_400_000;
  const ticks = Array.from({ length: Math.ceil(longest / step) + 1 }, (_, index) => index * step);
  const y = (took: number) => height - BOTTOM - (took / (ticks.at(-1) ?? 1)) * (height - TOP - BOTTOM);
  const pitch = Math.min((WIDTH - LEFT) / samples.length, 40);
  const good = samples
    .flatMap(({ took, state }) => (state === "success" && took !== null ? [took] : []))
    .sort((a, b) => a - b);
  const median = ((good[(good.length - 1) >> 1] ?? NaN) + (good[good.length >> 1] ?? NaN)) / 2;
  return (
    <figure className="trend">
      <figcaption className="row">
        <h3 className="clip">{title}</h3>
        {good.length > 0 && (
          <span className="muted number">
            median {formatDuration(median)}, longest {formatDuration(longest)}
          </span>
        )}
      </figcaption>
      <svg viewBox={`0 0 ${WIDTH} ${height}`} aria-label={`Durations of ${title}`}>
        {ticks.map((tick) => (
          <g key={tick}>
            <path d={`M${LEFT} ${y(tick)}H${WIDTH}`} />
            <text x={LEFT - 8} y={y(tick) + 4} textAnchor="end">
              {tick ? formatDuration(tick) : 0}
            </text>
          </g>
        ))}
        {samples.map(({ key, at, took, state, url }, index) => {
          const [x, date] = [LEFT + index * pitch, formatTime(at, zone)];
          const shape = state && state !== "success" && SHAPES[state];
          return (
            <g key={key} data-state={state}>
              {index % Math.ceil(150 / pitch) === 0 && x < WIDTH - 100 && (
                <text x={x} y={height - 5}>
                  {date}
                </text>
              )}
              {took !== null && state && (
                <Link href={url}>
                  <title>{`${date}: ${stateName(state)}, ${formatDuration(took)}`}</title>
                  <rect
                    x={x + pitch * 0.15}
                    y={y(took) - 1}
                    width={pitch * 0.7}
                    height={y(0) - y(took) + 1}
                  />
                  {shape && (
                    <path
                      className="sign"
                      d={shape.cut ?? shape.line}
                      transform={`translate(${x + pitch / 2 - 6} ${y(took) - 14}) scale(.75)`}
                    />
                  )}
                </Link>
              )}
            </g>
          );
        })}
        {good.length > 1 && <path className="median" d={`M${LEFT} ${y(median)}H${WIDTH}`} />}
      </svg>
    </figure>
  );
}
