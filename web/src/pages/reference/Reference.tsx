import { Link } from "wouter";
import { api } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { PageHeader } from "../../components/Layout";
import { useParam } from "../../lib/address";
import { Copyable } from "../access/Copyable";
import { type Description, type Route, routesOf } from "./description";
import { RouteDetail } from "./RouteDetail";
import "./reference.css";

export default function Reference() {
  const query = api.useQuery("get", "/openapi.json", {}, { staleTime: Number.POSITIVE_INFINITY });
  return (
    <>
      <PageHeader title="API" actions={<a href="/openapi.json">openapi.json</a>} />
      <Await query={query}>{(description) => <Routes description={description as Description} />}</Await>
    </>
  );
}

const tagOf = (route: Route) => route.tags?.[0] ?? "other";

function fits(route: Route, search: string): boolean {
  const text = [route.method, route.path, route.summary, route.description, tagOf(route)]
    .join(" ")
    .toLowerCase();
  return search.split(/\s+/).every((word) => text.includes(word.toLowerCase()));
}

function reveal(link: HTMLElement | null) {
  link?.scrollIntoView({ block: "nearest" });
}

function Routes({ description }: { description: Description }) {
  const [search, setSearch] = useParam("search");
  const [id] = useParam("route");
  const routes = routesOf(description);
  const found = routes.filter((route) => fits(route, search));
  const chosen = routes.find((route) => route.operationId === id);
  return (
    <div className="reference">
      <div className="route-list">
        <input
          type="search"
          aria-label="Search the routes"
          placeholder="Search the routes"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <nav className="fill" aria-label="Routes">
          {found.length === 0 && <Empty title="Nothing matches" />}
          {[...new Set(found.map(tagOf))].map((tag) => (
            <section key={tag}>
              <h3>{tag}</h3>
              {found
                .filter((route) => tagOf(route) === tag)
                .map((route) => (
                  <Link
                    key={route.operationId}
                    href={`/reference?${new URLSearchParams({ route: route.operationId, ...(search && { search }) })}`}
                    aria-current={route === chosen ? "page" : undefined}
                    ref={route === chosen ? reveal : undefined}
                  >
                    <code data-method={route.method}>{route.method}</code>{" "}
                    <code className="clip">{route.path}</code>{" "}
                    <span className="faint push">{route["x-role"] ?? "admin"}</span>
                  </Link>
                ))}
            </section>
          ))}
        </nav>
      </div>
      <div className="fill" key={id}>
        {chosen ? (
          <RouteDetail route={chosen} named={description.components.schemas} />
        ) : id ? (
          <Empty title="There is no such route" />
        ) : (
          <Introduction />
        )}
      </div>
    </div>
  );
}

const Introduction = () => (
  <article className="route-detail">
    <section>
      <h3>Calling the API</h3>
      <p>
        All that these pages do goes through it. A program needs a token, which an admin makes under Admin or
        where the server runs:
      </p>
    </section>
    <Copyable
      text={`CAUCE_TOKEN=$(cauce tokens create --role viewer --name script)\ncurl '${location.origin}/api/runs?state=failed' -H "Authorization: Bearer $CAUCE_TOKEN"`}
    />
    <section>
      <h3>Conventions</h3>
      <p>Times are ISO 8601. One without an offset is in UTC.</p>
      <p>
        A list has <code>items</code> and a <code>total</code>, and takes <code>limit</code> and{" "}
        <code>offset</code>.
      </p>
      <p>A body is JSON. A field that is not known is refused.</p>
      <p>
        A refusal has a status of 400 or more, and <code>problems</code> that say why.
      </p>
    </section>
  </article>
);
