import { useRef, useState } from "react";
import "./access.css";

export function Copyable({ text }: { text: string }) {
  const shown = useRef<HTMLPreElement>(null);
  const [said, setSaid] = useState("Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setSaid("Copied");
    } catch {
      // A page that came over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(shown.current as Node);
      setSaid("Press Ctrl C");
    }
  }
  return (
    <div className="copyable">
      <pre ref={shown}>{text}</pre>
      <button
        type="button"
        className="small"
        aria-live="polite"
        onClick={copy}
        onBlur={() => setSaid("Copy")}
      >
        {said}
      </button>
    </div>
  );
}
