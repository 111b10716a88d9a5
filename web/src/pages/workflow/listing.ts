/** The lines of a file, highlighted, and of the difference between two. */

import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser as python } from "@lezer/python";
import { parser as yaml } from "@lezer/yaml";
import type { Line } from "../../components/Lines";

const PARSERS = new Map([
  ["py", python],
  ["yaml", yaml],
  ["yml", yaml],
  ["json", yaml],
]);
const CONTEXT = 3;

export function highlighted(path: string, lines: string[]): Line[] {
  const parser = PARSERS.get(path.slice(path.lastIndexOf(".") + 1));
  if (!parser) return lines.map((text, index) => ({ tokens: [[text, ""]], number: index + 1 }));
  const result = lines.map((_, index): Line => ({ tokens: [], number: index + 1 }));
  const text = lines.join("\n");
  let at = 0;
  // A mask is not Python, and would spoil the colours of what follows it.
  const tree = parser.parse(text.replaceAll("***", "___"));
  highlightCode(
    text,
    tree,
    classHighlighter,
    (...token) => result[at]?.tokens.push(token),
    () => at++,
  );
  return result;
}

export function compared(old: Line[], current: Line[], hunks: number[][]): Line[] {
  const result: Line[] = [];
  let [from, shift] = [0, 0];
  const keep = (to: number, before: number, after: number) => {
    const same = current
      .slice(from, to)
      .map((line, index): Line => ({ ...line, old: from + index + 1 + shift }));
    const hidden = same.length - before - after;
    if (hidden > 1)
      same.splice(before, hidden, { tokens: [[`${hidden} lines are the same`, ""]], change: "gap" });
    result.push(...same);
  };
  hunks.forEach(([a = 0, b = 0, c = 0, d = 0], index) => {
    keep(c, index && CONTEXT, CONTEXT);
    for (const { tokens, number } of old.slice(a, b)) result.push({ tokens, old: number, change: "removed" });
    for (const line of current.slice(c, d)) result.push({ ...line, change: "added" });
    [from, shift] = [d, b - d];
  });
  keep(current.length, CONTEXT, 0);
  return result;
}
