import type { ReactNode } from "react";
import { Link } from "wouter";
import { Loading } from "../../components/Feedback";
import { useParam } from "../../lib/address";

type Props<Item> = {
  title: string;
  /** Undefined while it is on its way. */
  page?: { items: Item[]; total: number };
  shown?: number;
  none: ReactNode;
  link?: [name: string, url: string];
  children: (item: Item, position: number) => ReactNode;
};

/** One of the page's lists. One at a time can be opened to show more. */
export function Panel<Item>({ title, page, shown = 8, none, link, children }: Props<Item>) {
  const [more, setMore] = useParam("more");
  const name = title.toLowerCase();
  const isOpen = more === name;
  return (
    <section className="card panel" aria-label={title}>
      <header className="row">
        <h2>{title}</h2>
        {!!page?.total && <span className="muted number">{page.total.toLocaleString()}</span>}
        {link && (
          <Link href={link[1]} className="push">
            {link[0]}
          </Link>
        )}
      </header>
      {page === undefined ? (
        <Loading />
      ) : page.total === 0 ? (
        <p className="muted">{none}</p>
      ) : (
        <ul>{page.items.slice(0, isOpen ? undefined : shown).map(children)}</ul>
      )}
      {page && page.total > shown && (
        <button
          type="button"
          className="quiet"
          aria-expanded={isOpen}
          onClick={() => setMore(isOpen ? "" : name)}
        >
          {isOpen ? "Show fewer" : "Show more"}
        </button>
      )}
    </section>
  );
}
