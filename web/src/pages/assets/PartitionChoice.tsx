/** The heat map with what narrows a choice of partitions. The URL keeps the choice. */

import { useMemo } from "react";
import { Empty } from "../../components/Feedback";
import { useParam } from "../../lib/address";
import { count } from "../../lib/amounts";
import type { PartitionMap, Status } from "./data";
import { cellWords, type Ends, HeatMap, Swatch } from "./HeatMap";
import { STATUSES } from "./Status";
import { keysIn, sheetOf, spanned } from "./sheet";

const DOUBTED = "doubted";

/** `keys` are those in the range, or all if there is none, that have one of the chosen statuses, if any is. */
export function usePartitionChoice(map: PartitionMap) {
  const [from, setFrom] = useParam("first");
  const [to, setTo] = useParam("last");
  const [only, setOnly] = useParam("only");
  const sheet = useMemo(() => sheetOf(map.dimensions), [map.dimensions]);
  const known = useMemo(() => {
    const status = new Map(map.keys.map((key, at) => [key, map.status[at] as Status]));
    return { status, doubted: new Set(map.checks_failed) };
  }, [map]);
  const [first, last] = [sheet.cellOf(from), sheet.cellOf(to)];
  const ends: Ends | undefined = first && last && [first, last];
  const range = ends ? keysIn(sheet, spanned(...ends)) : map.keys;
  const kinds = only.split(",").filter(Boolean);
  const is = (kind: string) => (key: string) =>
    kind === DOUBTED ? known.doubted.has(key) : known.status.get(key) === kind;
  const keys = kinds.length ? range.filter((key) => kinds.some((kind) => is(kind)(key))) : ends ? range : [];
  const choose = (next?: Ends) => {
    setFrom(next ? sheet.keyAt(next[0]) : "");
    setTo(next ? sheet.keyAt(next[1]) : "");
  };

  const toggle = (kind: string, name: string, status: Status) => {
    const [size, pressed] = [range.filter(is(kind)).length, kinds.includes(kind)];
    return (
      (size > 0 || pressed) && (
        <button
          key={kind}
          type="button"
          className="small number"
          aria-pressed={pressed}
          title="Choose these"
          onClick={() => setOnly((pressed ? kinds.filter((one) => one !== kind) : [...kinds, kind]).join())}
        >
          <Swatch status={status} doubted={kind === DOUBTED} />
          {size.toLocaleString()} {name}
        </button>
      )
    );
  };
  const corners = ends && spanned(...ends).map(sheet.keyAt);
  const view = (
    <section className="partitions" aria-label="Partitions">
      <div className="toolbar">
        {Object.entries(STATUSES).map(([status, [name]]) => toggle(status, name, status as Status))}
        {toggle(DOUBTED, "with a failed check", "materialized")}
        <button
          type="button"
          className="quiet small push"
          onClick={() => {
            setOnly("");
            const end = { along: sheet.along.length - 1, row: sheet.rows.length - 1 };
            choose(ends || kinds.length ? undefined : [{ along: 0, row: 0 }, end]);
          }}
        >
          {ends || kinds.length ? "Choose none" : "Choose all"}
        </button>
      </div>
      <p className="muted" role="status">
        {!corners
          ? `${count(map.keys.length, "partition")}${kinds.length ? "" : ". Drag over some, or choose them by status."}`
          : range.length === 1
            ? cellWords(from, known)
            : `${count(range.length, "partition")}, from ${corners[0]} to ${corners[1]}`}
        {kinds.length > 0 && `, with ${keys.length.toLocaleString()} chosen by status`}
      </p>
      <div className="fill">
        {map.keys.length ? (
          <HeatMap sheet={sheet} known={known} ends={ends} onChoose={choose} />
        ) : (
          <Empty title="It has no partitions yet" />
        )}
      </div>
    </section>
  );
  return { keys, single: ends && range.length === 1 ? from : undefined, clear: () => choose(), view };
}
