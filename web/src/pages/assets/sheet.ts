/** Lays partitions out: one dimension runs along, cut into blocks, and each key of the other has a row. */

import type { PartitionMap } from "./data";

export type Cell = { along: number; row: number };
export type Block = { label: string; start: number; end: number; indent: number };
export type Sheet = {
  along: string[];
  rows: string[];
  blocks: Block[];
  /** The most cells in a row of a block. */
  width: number;
  keyAt: (cell: Cell) => string;
  cellOf: (key: string) => Cell | undefined;
};

const SEPARATOR = "|";
const FEW = 40;
const PER_BLOCK = 25;

export function sheetOf(dimensions: PartitionMap["dimensions"]): Sheet {
  const [main, other] = dimensions.toSorted(
    (a, b) => Number(b.kind === "time") - Number(a.kind === "time") || b.keys.length - a.keys.length,
  );
  const [along, rows] = [main?.keys ?? [], other?.keys ?? [""]];
  const turned = main !== dimensions[0];
  const places = new Map(along.map((key, at) => [key, at]));
  const blocks = cut(along, main?.kind === "time");
  return {
    along,
    rows,
    blocks,
    width: blocks.reduce((most, one) => Math.max(most, one.indent + one.end - one.start), 1),
    keyAt(cell) {
      const parts = other ? [along[cell.along], rows[cell.row]] : [along[cell.along]];
      return (turned ? parts.reverse() : parts).join(SEPARATOR);
    },
    cellOf(key) {
      const parts = other ? key.split(SEPARATOR) : [key];
      const [first = "", second = ""] = turned ? parts.reverse() : parts;
      const [at, row] = [places.get(first), rows.indexOf(second)];
      return at === undefined || row < 0 ? undefined : { along: at, row };
    },
  };
}

/** Dates go by year, month or day, whichever holds several. A few names each stand alone, to be read. */
function cut(keys: string[], isTime: boolean): Block[] {
  const split = (labelOf: (key: string, at: number) => string) => {
    const blocks: Block[] = [];
    keys.forEach((key, at) => {
      const [label, last] = [labelOf(key, at), blocks.at(-1)];
      if (last?.label === label) last.end++;
      else blocks.push({ label, start: at, end: at + 1, indent: 0 });
    });
    return blocks;
  };
  const [first = "", second = "", third = ""] = keys;
  if (!isTime || !/^\d{4}-\d\d/.test(first))
    return split((key, at) => (keys.length <= FEW ? key : (keys[at - (at % PER_BLOCK)] as string)));
  const shares = (length: number) =>
    [first, third].some((key) => key.slice(0, length) === second.slice(0, length));
  const length = [13, 10, 7].find((one) => one < first.length && shares(one)) ?? 4;
  const blocks = split((key) => key.slice(0, length));
  if (blocks.some((one) => one.end - one.start > 60))
    return split((_, at) => keys[at - (at % PER_BLOCK)] as string);
  // So that the first month's days stand above the same days of the others.
  if (
    blocks[0] &&
    length === 7 &&
    /^\d{4}-\d\d-\d\d$/.test(first) &&
    blocks.some((one) => one.end - one.start > 27)
  )
    blocks[0].indent = Number(first.slice(8)) - 1;
  return blocks;
}

/** The corners of the rectangle that two cells span. */
export const spanned = (a: Cell, b: Cell): [Cell, Cell] => [
  { along: Math.min(a.along, b.along), row: Math.min(a.row, b.row) },
  { along: Math.max(a.along, b.along), row: Math.max(a.row, b.row) },
];

export function keysIn(sheet: Sheet, [low, high]: [Cell, Cell]): string[] {
  const keys = [];
  for (let along = low.along; along <= high.along; along++)
    for (let row = low.row; row <= high.row; row++) keys.push(sheet.keyAt({ along, row }));
  return keys;
}
