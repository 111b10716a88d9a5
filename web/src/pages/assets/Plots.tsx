/** Each number in an asset's metadata, over time or by partition. */

import { Link } from "wouter";
import { runUrl, useParam } from "../../lib/address";
import { usePreferences } from "../../lib/preferences";
import { formatTime } from "../../lib/time";
import { Card } from "../lineage/Frame";
import { type AssetProps, type Entry, useHistory } from "./data";

type Point = { entry: Entry; x: number; value: number; label: string };

const MOST = 1000;
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [640, 150, 56, 10, 22];

export function Plots({ asset }: AssetProps) {
  const { zone } = usePreferences();
  const [by, setBy] = useParam("by", asset.partitions ? "partition" : "time");
  const { data } = useHistory(asset, { kind: ["materialization", "observation"], limit: MOST });
  const series = new Map<string, Point[]>();
  for (const entry of data?.items.toReversed() ?? []) {
    for (const [name, { kind, value }] of Object.entries(entry.metadata)) {
      if (typeof value !== "number" || (kind !== "int" && kind !== "float")) continue;
      const point = { entry, value, x: Date.parse(entry.at), label: formatTime(entry.at, zone, "second") };
      if (!series.get(name)?.push(point)) series.set(name, [point]);
    }
  }
  if (series.size === 0) return null;
  const choice = asset.partitions && (
    <select aria-label="Plot by" value={by} onChange={(event) => setBy(event.target.value)}>
      <option value="partition">by partition</option>
      <option value="time">over time</option>
    </select>
  );
  return (
    <Card title="Numbers" note={choice}>
      <div className="padded plots">
        {[...series].map(([name, points]) => (
          <Plot key={name} name={name} points={by === "partition" ? byPartition(points) : points} />
        ))}
        {data?.next && <p className="faint">Of the last {MOST.toLocaleString()} records.</p>}
      </div>
    </Card>
  );
}

/** The latest of each. */
function byPartition(points: Point[]): Point[] {
  return [...new Map(points.map((one) => [one.entry.partition ?? "", one]))]
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([label, one], x) => ({ ...one, label, x }));
}

/** Round numbers from zero, or from below the lowest if that is negative, to the highest or above. */
function ticksOf(values: number[]): number[] {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = high / 4 - low / 4 || 0.25;
  const step = [1, 2, 5, 10]
    .map((one) => one * 10 ** Math.floor(Math.log10(rough)))
    .find((one) => one >= rough);
  const [first, last] = [Math.floor(low / (step ?? rough)), Math.ceil(high / (step ?? rough))];
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, at) => (first + at) * (step ?? rough));
}

const exactly = (value: number) => value.toLocaleString(undefined, { maximumSignificantDigits: 15 });

function Plot({ name, points }: { name: string; points: Point[] }) {
  const ticks = ticksOf(points.map((one) => one.value));
  const [low, high] = [ticks[0] as number, ticks.at(-1) as number];
  const [first, last] = [points[0] as Point, points.at(-1) as Point];
  const x = (point: Point) =>
    LEFT + 6 + (last.x > first.x ? (point.x - first.x) / (last.x - first.x) : 1) * (WIDTH - LEFT - 12);
  const y = (value: number) => HEIGHT - BOTTOM - ((value - low) / (high - low)) * (HEIGHT - TOP - BOTTOM);
  return (
    <figure className="plot" aria-label={name}>
      <figcaption className="row">
        <h3 className="clip">{name}</h3>
        <span className="muted number">last {exactly(last.value)}</span>
      </figcaption>
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} aria-label={`The values of ${name}`}>
        {ticks.map((tick) => (
          <g key={tick}>
            <path d={`M${LEFT} ${y(tick)}H${WIDTH}`} />
            <text x={LEFT - 8} y={y(tick) + 4} textAnchor="end">
              {tick.toLocaleString(undefined, { notation: "compact", maximumSignificantDigits: 3 })}
            </text>
          </g>
        ))}
        <text x={LEFT} y={HEIGHT - 4}>
          {first !== last && first.label}
        </text>
        <text x={WIDTH} y={HEIGHT - 4} textAnchor="end">
          {last.label}
        </text>
        <polyline points={points.map((one) => `${x(one)},${y(one.value)}`).join(" ")} />
        {points.map((one) => (
          <Link key={one.entry.id} href={runUrl(one.entry.run_id, one.entry.task)} tabIndex={-1}>
            <title>{`${one.label}: ${exactly(one.value)}`}</title>
            <circle cx={x(one)} cy={y(one.value)} r={points.length > 150 ? 1 : 2.5} />
          </Link>
        ))}
      </svg>
    </figure>
  );
}
