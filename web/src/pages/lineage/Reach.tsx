/** How far a graph reaches from its start, which the URL keeps. */

import { useParam } from "../../lib/address";
import { count } from "../../lib/amounts";

const DIRECTIONS = [
  ["upstream", "Upstream"],
  ["both", "Both ways"],
  ["downstream", "Downstream"],
] as const;
const DEPTHS = [1, 2, 3, 5, 10, 20, 50];
const USUAL = 3;

export function useReach() {
  const [wanted, setDirection] = useParam("direction", "both");
  const [text, setDepth] = useParam("depth", String(USUAL));
  const direction = DIRECTIONS.find(([one]) => one === wanted)?.[0] ?? "both";
  const depth = Math.min(Math.max(Math.floor(Number(text)) || USUAL, 1), 1000);
  const controls = (
    <>
      <fieldset className="segments" aria-label="Direction">
        {DIRECTIONS.map(([one, name]) => (
          <button type="button" key={one} aria-pressed={one === direction} onClick={() => setDirection(one)}>
            {name}
          </button>
        ))}
      </fieldset>
      <select aria-label="Depth" value={depth} onChange={(event) => setDepth(event.target.value)}>
        {[...new Set([...DEPTHS, depth])]
          .sort((a, b) => a - b)
          .map((one) => (
            <option key={one} value={one}>
              {count(one, "job")} deep
            </option>
          ))}
      </select>
    </>
  );
  const next = DEPTHS.find((one) => one > depth);
  return { reach: { direction, depth }, controls, deepen: next ? () => setDepth(String(next)) : undefined };
}

export const Cut = ({ shown }: { shown: string }) => (
  <span className="notice warning cut" role="status">
    Too large to show whole: these are the nearest {shown}. Choose one direction, or less depth.
  </span>
);
