import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";

const HEIGHT = 26;

/** Only the rows in sight are in the page. */
export function VirtualList<Item>(props: {
  label: string;
  items: Item[];
  children: (item: Item) => ReactNode;
}) {
  const { label, items, children } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => HEIGHT,
    overscan: 8,
  });
  return (
    <div ref={scroller} className="launch-list">
      <ul aria-label={label} style={{ height: rows.getTotalSize() }}>
        {rows.getVirtualItems().map(({ index, start }) => (
          <li key={index} style={{ top: start, height: HEIGHT }}>
            {children(items[index] as Item)}
          </li>
        ))}
      </ul>
    </div>
  );
}
