/** A dataset's schema and its versions. */

import { Link } from "wouter";
import { api, type Schemas } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { Pager, usePaging } from "../../components/Layout";
import { Time } from "../../components/Time";
import { nodeUrl } from "../../lib/address";
import { count, formatSize } from "../../lib/amounts";
import { About, Facets } from "./About";
import { Card, type Column, FOLLOWING, List } from "./Frame";
import { NodeLink, RunBadge, RunLink } from "./Marks";
import type { Dataset } from "./Panels";

type TabProps = { node: Dataset };

export function Details({ node }: TabProps) {
  return (
    <div className="fill padded lineage-details">
      <div className="stack">
        <Schema node={node} />
        <Changes node={node} />
        <Facets facets={node.facets} />
      </div>
      <About node={node} />
    </div>
  );
}

function Schema({ node: { id, fields, traced_columns } }: TabProps) {
  const traced = new Set(traced_columns);
  const described = fields.some((field) => field.description);
  return (
    <Card title="Schema" note={fields.length > 0 && count(fields.length, "column")}>
      {fields.length === 0 ? (
        <p className="padded muted">
          No job has told its columns. SQL and data frames do, and a plain file does not.
        </p>
      ) : (
        <table>
          <tbody>
            {fields.map(({ name, type, description }, at) => (
              <tr key={at}>
                <td className="mono">{name}</td>
                <td className="mono muted">{type}</td>
                {described && <td className="muted">{description}</td>}
                <td className="follow">
                  {traced.has(name) && (
                    <Link
                      aria-label={`Follow ${name}`}
                      href={`${nodeUrl(id, "columns")}?${new URLSearchParams({ column: name })}`}
                    >
                      Follow
                    </Link>
                  )}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}

function Changes({ node: { id } }: TabProps) {
  const paging = usePaging(10);
  const { limit, offset } = paging;
  const params = { path: { id }, query: { limit, offset } };
  const { data } = api.useQuery("get", "/api/lineage/datasets/{id}/schemas", { params }, FOLLOWING);
  if (!data?.total) return null;
  return (
    <Card title="Changes of schema">
      <ol className="schema-changes">
        {data.items.map((change, at) => (
          <li key={`${change.at} ${change.job?.id}`}>
            <div className="row muted">
              <Time at={change.at} precision="second" />
              {change.job && <NodeLink node={change.job} />}
            </div>
            {offset + at === data.total - 1 ? (
              `First seen, with ${count(change.fields.length, "column")}`
            ) : (
              <Change change={change} />
            )}
          </li>
        ))}
      </ol>
      <Pager paging={paging} total={data.total} />
    </Card>
  );
}

function Change({ change: { added, removed, retyped, fields } }: { change: Schemas["SchemaChange"] }) {
  if (added.length + removed.length + retyped.length === 0)
    return "The order or the descriptions of its columns changed";
  const types = new Map(fields.map((field) => [field.name, field.type]));
  return (
    <div className="mono">
      {added.map((name) => (
        <ins key={name}>
          + {name} {types.get(name)}
        </ins>
      ))}
      {removed.map((name) => (
        <del key={name}>− {name}</del>
      ))}
      {retyped.map(({ name, was, now }) => (
        <span key={name}>
          ~ {name} {was ?? "untyped"} → {now ?? "untyped"}
        </span>
      ))}
    </div>
  );
}

const VERSION: Column<Schemas["DatasetVersion"]>[] = [
  { name: "Written", width: 180, cell: ({ at }) => <Time at={at} precision="second" /> },
  { name: "By", cell: ({ job }) => job && <NodeLink node={job} /> },
  { name: "Outcome", width: 124, cell: ({ run }) => run && <RunBadge run={run} /> },
  { name: "Run", width: 100, cell: ({ run, job }) => run && <RunLink run={run} job={job} /> },
  { name: "Rows", width: 110, cell: ({ rows }) => rows?.toLocaleString() },
  { name: "Size", width: 90, cell: ({ bytes }) => (bytes === null ? null : formatSize(bytes)) },
  {
    name: "Columns",
    width: "26%",
    cell: ({ fields }) => {
      const names = fields.map((field) => field.name).join(", ");
      return names ? (
        <span className="mono muted" title={names}>
          {names}
        </span>
      ) : null;
    },
  },
];

export function Versions({ node: { id } }: TabProps) {
  const paging = usePaging(50);
  const params = { path: { id }, query: { limit: paging.limit, offset: paging.offset } };
  return (
    <List
      label="Versions"
      query={api.useQuery("get", "/api/lineage/datasets/{id}/versions", { params }, FOLLOWING)}
      paging={paging}
      columns={VERSION}
      keyOf={({ at, job, run }) => `${at} ${job?.id} ${run?.id}`}
      none={<Empty title="No write has been seen">Each run that writes it makes a version.</Empty>}
    />
  );
}
