/** What the lineage pages are laid out with. */

import { keepPreviousData } from "@tanstack/react-query";
import type { ComponentType, ReactNode } from "react";
import { useParams } from "wouter";
import { api, IDLE } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { Pager, Tabs, type usePaging } from "../../components/Layout";
import "../../components/lists.css";
import "./lineage.css";

export const FOLLOWING = { placeholderData: keepPreviousData, refetchInterval: IDLE };

/** The first tab has no word of its own in the path. */
export function Tabbed<Props extends object>(own: {
  tabs: Record<string, ComponentType<Props>>;
  url: (tab: string) => string;
  props: Props;
}) {
  const { tab } = useParams();
  const names = Object.keys(own.tabs);
  const current = (tab ? names.find((name) => name.toLowerCase() === tab) : names[0]) ?? "";
  const Tab = own.tabs[current];
  return (
    <>
      <Tabs tabs={names.map((name, at) => [name, own.url(at ? name.toLowerCase() : "")])} current={current} />
      {Tab ? <Tab {...own.props} /> : <Empty title="There is no such tab" />}
    </>
  );
}

export function Off() {
  const { data } = api.useQuery("get", "/api/lineage/status", {}, { refetchInterval: IDLE });
  return (
    data?.capturing === false && (
      <p className="notice warning lineage-off" role="status">
        <strong>Lineage is off,</strong> so this server's runs are not recorded. To turn it on, take{" "}
        <code>lineage = false</code> out of the settings, or <code>AIRFLOW__OPENLINEAGE__DISABLED</code> out
        of the environment, and restart.
      </p>
    )
  );
}

export type Column<Item> = { name: string; width?: number | string; cell: (item: Item) => ReactNode };

type ListProps<Item> = {
  label: string;
  query: { data?: { items: Item[]; total: number }; error: unknown };
  paging: ReturnType<typeof usePaging>;
  columns: (Column<Item> | false)[];
  keyOf: (item: Item) => string | number;
  current?: string;
  none: ReactNode;
};

/** A page of rows, and the pager below it. */
export function List<Item>({ label, query, paging, keyOf, current, none, ...props }: ListProps<Item>) {
  const columns = props.columns.filter((column) => column !== false);
  return (
    <div className="lineage-list">
      <div className="fill" key={paging.page}>
        <Await query={query}>
          {({ items, total }) =>
            items.length === 0 ? (
              total ? (
                <Empty title="The list ends before this page" />
              ) : (
                none
              )
            ) : (
              <table className="list" aria-label={label}>
                <thead>
                  <tr>
                    {columns.map(({ name, width }) => (
                      <th key={name} style={{ width }}>
                        {name}
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {items.map((item) => (
                    <tr key={keyOf(item)} aria-current={String(keyOf(item)) === current || undefined}>
                      {columns.map(({ name, cell }) => (
                        <td key={name}>{cell(item) ?? <span className="faint">–</span>}</td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            )
          }
        </Await>
      </div>
      <Pager paging={paging} total={query.data?.total ?? 0} />
    </div>
  );
}

export function Card({ title, note, children }: { title: string; note?: ReactNode; children: ReactNode }) {
  return (
    <section className="card lineage-card" aria-label={title}>
      <header className="row">
        <h2>{title}</h2>
        <span className="muted">{note}</span>
      </header>
      {children}
    </section>
  );
}
