/** SQL of any dialect and JSON, coloured by their words alone. */

import { useMemo } from "react";
import { type Line, Lines } from "../../components/Lines";

const KEYWORDS =
  "all alter and as asc begin between by case cast commit conflict copy create cross default delete desc distinct do " +
  "drop else end except exists from full group having if in inner insert intersect into is join key left like limit " +
  "matched merge not null on or order outer over partition primary references replace returning right select set " +
  "table temp temporary then truncate union update using values view when where with";

// Each group is named for the class that it gets.
const SQL = new RegExp(
  String.raw`(?<comment>--.*|/\*[^]*?(?:\*/|$))|(?<string>'[^']*'?)|"[^"]*"|\b(?<keyword>${KEYWORDS.replaceAll(" ", "|")})\b|\b(?<number>\d+(?:\.\d+)?)\b`,
  "gi",
);
const JSON_WORDS = /(?<=^ *)(?<definition>"(?:[^"\\]|\\.)*")(?=: )|(?<string>".*")|(?<number>[-\w.+]+)/gm;
const MOST_LINES = 5000;

function coloured(text: string, words?: RegExp): Line[] {
  const lines: Line[] = [{ tokens: [], number: 1 }];
  const add = (part: string, classes = "") =>
    part.split("\n").forEach((piece, index) => {
      if (index) lines.push({ tokens: [], number: lines.length + 1 });
      if (piece) lines.at(-1)?.tokens.push([piece, classes]);
    });
  let done = 0;
  for (const { 0: word, index, groups = {} } of words ? text.matchAll(words) : []) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    add(text.slice(done, index));
    add(word, kind && `tok-${kind}`);
    done = index + word.length;
  }
  add(text.slice(done));
  return lines;
}

export function Code({ text, words }: { text: string; words?: RegExp }) {
  const [lines, left] = useMemo(() => {
    const all = text.trimEnd().split("\n");
    return [coloured(all.slice(0, MOST_LINES).join("\n"), words), all.length - MOST_LINES];
  }, [text, words]);
  return (
    <div className="lineage-code">
      <Lines lines={lines} />
      {left > 0 && <p className="muted">{left.toLocaleString()} more lines are not shown.</p>}
    </div>
  );
}

export const Sql = ({ text }: { text: string }) => <Code text={text} words={SQL} />;

export const Json = ({ value }: { value: unknown }) => (
  <Code text={JSON.stringify(value, null, 2)} words={JSON_WORDS} />
);
