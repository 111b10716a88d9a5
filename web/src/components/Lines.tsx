import { type CSSProperties, useEffect, useRef } from "react";
import "./lines.css";

export type Token = [text: string, classes: string];
export type Line = { tokens: Token[]; old?: number; number?: number; change?: "added" | "removed" | "gap" };

const CHUNK = 100;
const SIGNS = { added: "+", removed: "−", gap: "" };

type Props = { lines: Line[]; compared?: boolean; marked?: number; onMark?: (line: number) => void };

/** In chunks that the browser skips while they are out of view, so that its own search still finds them. */
export function Lines({ lines, compared, marked, onMark }: Props) {
  const target = useRef<HTMLDivElement>(null);
  const clicked = useRef<number>(undefined);
  useEffect(() => {
    if (marked && marked !== clicked.current) target.current?.scrollIntoView({ block: "center" });
  }, [marked]);
  const draw = ({ tokens, old, number, change }: Line, index: number) => {
    const isMarked = number !== undefined && number === marked;
    const mark = () => {
      clicked.current = number;
      onMark?.(number ?? 0);
    };
    return (
      <div
        key={index}
        ref={isMarked ? target : undefined}
        className="code-line"
        data-change={change}
        aria-current={isMarked || undefined}
      >
        {compared ? (
          <>
            <span className="gutter">{old}</span>
            <span className="gutter">{number}</span>
            <span className="sign">{change && SIGNS[change]}</span>
          </>
        ) : (
          <button type="button" className="gutter" tabIndex={-1} onClick={mark}>
            {number}
          </button>
        )}
        <code>
          {tokens.map(([text, classes], at) =>
            classes ? (
              <span key={at} className={classes}>
                {text}
              </span>
            ) : (
              text
            ),
          )}
        </code>
      </div>
    );
  };
  const starts = Array.from({ length: Math.ceil(lines.length / CHUNK) }, (_, index) => index * CHUNK);
  return starts.map((start) => (
    <div
      key={start}
      className="code-chunk"
      style={{ "--lines": Math.min(CHUNK, lines.length - start) } as CSSProperties}
    >
      {lines.slice(start, start + CHUNK).map(draw)}
    </div>
  ));
}
