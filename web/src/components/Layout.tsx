/** The parts that pages are laid out with. */

import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { useParam } from "../lib/address";

type HeaderProps = {
  title: string;
  trail?: [name: string, url: string][];
  children?: ReactNode;
  actions?: ReactNode;
};

/** Also names the browser's tab. Its children stand beside the title. */
export function PageHeader({ title, trail = [], children, actions }: HeaderProps) {
  useEffect(() => {
    document.title = `${title} · Cauce`;
  }, [title]);
  return (
    <header className="page-header">
      {trail.map(([name, url]) => (
        <Link key={url} href={url} className="trail">
          {name}
        </Link>
      ))}
      <h1>{title}</h1>
      {children}
      <div className="row push">{actions}</div>
    </header>
  );
}

export function Tabs({ tabs, current }: { tabs: [name: string, url: string][]; current: string }) {
  return (
    <nav className="tabs" aria-label="Sections">
      {tabs.map(([name, url]) => (
        <Link key={url} href={url} aria-current={name === current ? "page" : undefined}>
          {name}
        </Link>
      ))}
    </nav>
  );
}

/** A list's `limit` and `offset`, from the page number in the URL. */
export function usePaging(limit: number) {
  const [text, setText] = useParam("page", "1");
  const page = Math.max(Math.floor(Number(text)) || 1, 1);
  return { limit, offset: (page - 1) * limit, page, turnTo: (next: number) => setText(String(next)) };
}

export function Pager({ paging, total }: { paging: ReturnType<typeof usePaging>; total: number }) {
  const { limit, offset, page, turnTo } = paging;
  if (page === 1 && total <= limit) return null;
  return (
    <nav className="row pager" aria-label="Pages">
      <span className="muted number">
        {Math.min(offset + 1, total).toLocaleString()}–{Math.min(offset + limit, total).toLocaleString()} of{" "}
        {total.toLocaleString()}
      </span>
      <button type="button" disabled={page === 1} onClick={() => turnTo(page - 1)}>
        Previous
      </button>
      <button type="button" disabled={offset + limit >= total} onClick={() => turnTo(page + 1)}>
        Next
      </button>
    </nav>
  );
}
