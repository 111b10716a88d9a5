/** The table that each of these pages is. */

import type { ReactNode } from "react";
import { Await, Empty } from "../../components/Feedback";
import { Pager, usePaging } from "../../components/Layout";
import { useParam } from "../../lib/address";
import "./access.css";

const PAGE = 50;

/** What to ask a list's route for, by the URL. */
export function useWindow() {
  const { limit, offset } = usePaging(PAGE);
  return { limit, offset };
}

/** A part of the URL that narrows a list, which then starts from its first page. */
export function useFilter(name: string): [string, (value: string) => void] {
  const [value, setValue] = useParam(name);
  const { turnTo } = usePaging(PAGE);
  return [
    value,
    (next) => {
      setValue(next);
      turnTo(1);
    },
  ];
}

export function Search({ label }: { label: string }) {
  const [text, setText] = useFilter("search");
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={text}
      onChange={(event) => setText(event.target.value)}
    />
  );
}

type Props<Item> = {
  query: { data?: { items: Item[]; total: number }; error: unknown };
  /** By their headings. */
  columns: Record<string, (item: Item) => ReactNode>;
  keyOf: (item: Item) => string | number;
  actions?: (item: Item) => ReactNode;
  /** What to say when there are none. */
  none?: ReactNode;
  /** The toolbar. */
  children?: ReactNode;
};

export function Listing<Item>({ query, columns, keyOf, actions, none, children }: Props<Item>) {
  const paging = usePaging(PAGE);
  const empty = location.search || !none ? <Empty title="Nothing matches" /> : none;
  return (
    <>
      {children && <div className="toolbar listing-tools">{children}</div>}
      <div className="fill listing">
        <Await query={query}>
          {({ items }) =>
            items.length === 0 ? (
              empty
            ) : (
              <table>
                <thead>
                  <tr>
                    {Object.keys(columns).map((heading) => (
                      <th key={heading}>{heading}</th>
                    ))}
                    {actions && <th aria-label="Actions" />}
                  </tr>
                </thead>
                <tbody>
                  {items.map((item) => (
                    <tr key={keyOf(item)}>
                      {Object.entries(columns).map(([heading, cell]) => (
                        <td key={heading}>{cell(item) || <span className="faint">–</span>}</td>
                      ))}
                      {actions && <td className="listing-actions">{actions(item)}</td>}
                    </tr>
                  ))}
                </tbody>
              </table>
            )
          }
        </Await>
      </div>
      <Pager paging={paging} total={query.data?.total ?? 0} />
    </>
  );
}
