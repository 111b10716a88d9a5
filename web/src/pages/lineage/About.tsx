/** The part of a page of details that datasets and jobs share. */

import { useState } from "react";
import { Facts } from "../../components/SidePanel";
import { Time } from "../../components/Time";
import { Json } from "./Code";
import { Card } from "./Frame";
import { type Dataset, type JobDetail, Neighbours } from "./Panels";

/** Facets are kept as they came, so one may hold anything. */
const at = (value: unknown, ...path: string[]) =>
  path.reduce((held, key) => (held as Record<string, unknown> | null | undefined)?.[key], value);

export function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = at(value, ...path);
  return typeof found === "string" ? found : undefined;
}

function names(list: unknown, key: string): string {
  return Array.isArray(list) ? list.flatMap((one) => textAt(one, key) ?? []).join(", ") : "";
}

export function About({ node }: { node: Dataset | JobDetail }) {
  const { facets } = node;
  const description = textAt(facets, "documentation", "description");
  return (
    <div className="stack">
      <div className="card padded stack">
        <Neighbours id={node.id} />
      </div>
      <Card title="About">
        <div className="padded stack">
          {description && <p className="description">{description}</p>}
          <Facts
            facts={{
              Name: node.name,
              Namespace: node.namespace,
              Owners: names(at(facets, "ownership", "owners"), "name"),
              Tags: names(at(facets, "tags", "tags"), "key"),
              "First seen": <Time at={node.first_seen_at} />,
              "Last seen": <Time at={node.last_seen_at} />,
            }}
          />
        </div>
      </Card>
    </div>
  );
}

export function Facets({ facets }: { facets: Record<string, unknown> }) {
  const [open, setOpen] = useState(false);
  if (Object.keys(facets).length === 0) return null;
  return (
    <details className="card lineage-card" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="clip">
        <strong>Facets</strong> <span className="muted">{Object.keys(facets).sort().join(", ")}</span>
      </summary>
      {open && <Json value={facets} />}
    </details>
  );
}
