/** A cell for each partition. A drag, a click with Shift, or the arrow keys choose a rectangle of them. */

import { type KeyboardEvent, memo, type PointerEvent, useEffect, useRef, useState } from "react";
import type { Status } from "./data";
import { STATUSES } from "./Status";
import { type Block, type Cell, type Sheet, spanned } from "./sheet";
import "./assets.css";

const PITCH = 16;

/** Each is drawn from a cell's corner, so that colour is never the only sign. */
const SQUARE = "m1 1h14v14h-14Z";
const SIGNS: Partial<Record<Status, string>> = {
  failed: "m5 5 6 6m0-6-6 6",
  stale: "m4.5 11.5 7-7",
  running: "m7.5 8h1",
};
const CORNER = "m8 1h7v7Z";

export type Ends = [from: Cell, to: Cell];
type Known = { status: Map<string, Status>; doubted: Set<string> };

type Props = { sheet: Sheet; known: Known; ends?: Ends; onChoose: (ends?: Ends) => void };

export function HeatMap({ sheet, known, onChoose, ...props }: Props) {
  const [dragged, setDragged] = useState<Ends>();
  const ends = dragged ?? props.ends;
  const span = ends && spanned(...ends);
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const chosen = element.current?.querySelector(".chosen");
    (chosen ?? element.current?.lastElementChild)?.scrollIntoView({ block: "center" });
  }, []);
  useEffect(() => {
    if (!dragged) return;
    const drop = () => {
      onChoose(dragged);
      setDragged(undefined);
    };
    addEventListener("pointerup", drop);
    return () => removeEventListener("pointerup", drop);
  }, [dragged, onChoose]);

  function point(event: PointerEvent<SVGSVGElement>, block: Block) {
    const { left, top } = event.currentTarget.getBoundingClientRect();
    const along = block.start - block.indent + Math.floor((event.clientX - left) / PITCH);
    const cell = {
      along: within(along, block.start, block.end),
      row: within(Math.floor((event.clientY - top) / PITCH), 0, sheet.rows.length),
    };
    const key = sheet.keyAt(cell);
    element.current?.setAttribute("title", cellWords(key, known));
    if (event.type === "pointerdown" && event.button === 0)
      setDragged([event.shiftKey && ends ? ends[0] : cell, cell]);
    else if (dragged && key !== sheet.keyAt(dragged[1])) setDragged([dragged[0], cell]);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") return onChoose();
    const at = ends?.[1] ?? { along: sheet.along.length - 1, row: 0 };
    const block = sheet.blocks.findIndex((one) => at.along < one.end);
    const across = (step: number): Cell => {
      const [from, to] = [sheet.blocks[block] as Block, sheet.blocks[block + step]];
      if (sheet.rows[at.row + step] !== undefined) return { ...at, row: at.row + step };
      if (!to) return at;
      const along = within(at.along - from.start + from.indent - to.indent + to.start, to.start, to.end);
      return { along, row: step > 0 ? 0 : sheet.rows.length - 1 };
    };
    const beside = (step: number) => ({ ...at, along: within(at.along + step, 0, sheet.along.length) });
    const moves = { ArrowLeft: beside(-1), ArrowRight: beside(1), ArrowUp: across(-1), ArrowDown: across(1) };
    const next = moves[event.key as keyof typeof moves];
    if (!next) return;
    event.preventDefault();
    onChoose(ends ? [event.shiftKey ? ends[0] : next, next] : [at, at]);
    const shown = sheet.blocks.findIndex((one) => next.along < one.end);
    element.current?.children[shown]?.scrollIntoView({ block: "nearest" });
  }

  const [width, height] = [sheet.width * PITCH, sheet.rows.length * PITCH];
  return (
    <div
      ref={element}
      className={sheet.rows[0] ? "heat-map two" : "heat-map"}
      role="application"
      aria-label="Partitions. The arrow keys choose one, and with Shift several."
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the arrow keys
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      {sheet.blocks.map((block) => {
        const [from, to] = span
          ? [Math.max(span[0].along, block.start), Math.min(span[1].along + 1, block.end)]
          : [0, 0];
        return (
          <div key={block.start} className="heat-block">
            <span className="clip">{block.label}</span>
            {sheet.rows[0] && <pre>{sheet.rows.join("\n")}</pre>}
            <svg
              aria-label={block.label}
              width={width}
              height={height}
              onPointerDown={(event) => point(event, block)}
              onPointerMove={(event) => point(event, block)}
            >
              <Cells sheet={sheet} block={block} known={known} />
              {span && from < to && (
                <rect
                  className="chosen"
                  x={(from - block.start + block.indent) * PITCH}
                  y={span[0].row * PITCH}
                  width={(to - from) * PITCH}
                  height={(span[1].row - span[0].row + 1) * PITCH}
                />
              )}
            </svg>
          </div>
        );
      })}
    </div>
  );
}

const within = (number: number, start: number, end: number) => Math.max(Math.min(number, end - 1), start);

export const cellWords = (key: string, { status, doubted }: Known) =>
  `${key}: ${STATUSES[status.get(key) ?? "missing"][0]}${doubted.has(key) ? ", and a check did not pass" : ""}`;

/** Cells of one status are one path: elements are what is slow. */
const Cells = memo(({ sheet, block, known }: { sheet: Sheet; block: Block; known: Known }) => {
  const cells = [];
  for (let along = block.start; along < block.end; along++) {
    for (let row = 0; row < sheet.rows.length; row++) {
      const at = `M${(along - block.start + block.indent) * PITCH} ${row * PITCH}`;
      cells.push({ key: sheet.keyAt({ along, row }), at });
    }
  }
  const places = (some: { at: string }[]) => some.map((cell) => cell.at);
  return (
    <>
      {[...Map.groupBy(cells, ({ key }) => known.status.get(key) ?? "missing")].map(([status, own]) => (
        <Squares key={status} status={status} places={places(own)} />
      ))}
      <Corners places={places(cells.filter(({ key }) => known.doubted.has(key)))} />
    </>
  );
});

const repeated = (shape: string, places: string[]) => places.map((at) => at + shape).join("");

function Squares({ status, places }: { status: Status; places: string[] }) {
  const sign = SIGNS[status];
  return (
    <g className="cells" data-state={STATUSES[status][1]}>
      <path d={repeated(SQUARE, places)} />
      {sign && <path className="sign" d={repeated(sign, places)} />}
    </g>
  );
}

const Corners = ({ places }: { places: string[] }) => (
  <path className="corner" d={repeated(CORNER, places)} />
);

/** One cell, for a legend. */
export const Swatch = ({ status, doubted }: { status: Status; doubted?: boolean }) => (
  <svg className="swatch" width={PITCH} height={PITCH} aria-hidden="true">
    <Squares status={status} places={["M0 0"]} />
    {doubted && <Corners places={["M0 0"]} />}
  </svg>
);
