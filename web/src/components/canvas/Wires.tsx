import type { Point } from "./layers";
import type { Routed } from "./layout";

function line(points: Point[]): string {
  return points
    .map(([x, y, turn], index) => {
      const before = points[index - 1];
      if (!before) return `M${x} ${y}`;
      if (before[1] === y) return `H${x}`;
      const bend = turn ? x + 24 * turn : (before[0] + x) / 2;
      return `C${bend} ${before[1]} ${bend} ${y} ${x} ${y}`;
    })
    .join("");
}

const tip = (edge: Routed) => edge.points().at(-1) as Point;

/** Edges of one kind are one path, and so are their arrowheads: elements are what is slow. */
export function Wires({ edges, selected }: { edges: Routed[]; selected?: string }) {
  const kinds = Map.groupBy(edges, ({ from, to, kind = "plain" }) =>
    from === selected || to === selected ? `touched ${kind}` : kind,
  );
  return (
    <>
      <svg className="wires" aria-hidden="true">
        {[...kinds.keys()].sort().map((kind) => {
          const own = kinds.get(kind) ?? [];
          const heads = new Set(own.map((edge) => `M${tip(edge)[0]} ${tip(edge)[1]}l-8 -4v8Z`));
          return (
            <g key={kind} data-kind={kind}>
              <path d={own.map((edge) => line(edge.points())).join("")} />
              <path className="heads" d={[...heads].join("")} />
            </g>
          );
        })}
      </svg>
      {edges
        .filter((edge) => edge.label)
        .map((edge) => {
          // Midway along its last bend, where edges that share a lane have parted.
          const [x, y] = tip(edge);
          const [fromX, fromY] = edge.points().at(-2) as Point;
          return (
            <span
              key={JSON.stringify([edge.from, edge.fromY, edge.to, edge.toY])}
              className="wire-label clip"
              title={edge.label}
              style={{ left: (x + fromX) / 2, top: (y + fromY) / 2 }}
            >
              {edge.label}
            </span>
          );
        })}
    </>
  );
}
