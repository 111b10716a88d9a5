import { api } from "../../api/client";
import { Tick } from "./forms";
import { Listing, Search, useFilter, useWindow } from "./Listing";

export function Settings() {
  const [search] = useFilter("search");
  const [changed, setChanged] = useFilter("changed");
  const { limit, offset } = useWindow();
  const { data, error } = api.useQuery("get", "/api/settings", { params: { query: { limit: 10_000 } } });
  const found = data?.items.filter(
    (one) => one.name.includes(search.toLowerCase()) && !(changed && one.source === "default"),
  );
  return (
    <Listing
      query={{ data: found && { items: found.slice(offset, offset + limit), total: found.length }, error }}
      keyOf={(one) => one.name}
      columns={{
        Setting: (one) => <strong>{one.name}</strong>,
        Value: ({ value }) =>
          value === null ? null : <code>{typeof value === "string" ? value : JSON.stringify(value)}</code>,
        From: ({ source }) => <span className={source === "default" ? "faint" : undefined}>{source}</span>,
      }}
    >
      <Search label="Search by name" />
      <Tick
        label="Hide defaults"
        checked={Boolean(changed)}
        onChange={(event) => setChanged(event.target.checked ? "1" : "")}
      />
      <span className="muted push">
        To change one, edit <code>cauce.toml</code> or set <code>CAUCE_NAME</code>, and restart the server.
      </span>
    </Listing>
  );
}
