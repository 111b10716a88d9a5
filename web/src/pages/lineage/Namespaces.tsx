import { api, IDLE } from "../../api/client";
import { useFilter } from "../../components/Filters";
import { ASSETS, shortPath } from "../../lib/datasets";

const MOST = 500;
const POLLED = { refetchInterval: IDLE };

/** Narrows the catalogue to a namespace, or to a group of assets. */
export function Namespaces({ kind }: { kind: "dataset" | "job" }) {
  const [namespace, setNamespace] = useFilter("namespace");
  const [group, setGroup] = useFilter("group");
  const { data } = api.useQuery(
    "get",
    "/api/lineage/namespaces",
    { params: { query: { limit: MOST } } },
    POLLED,
  );
  const defined = api.useQuery("get", "/api/assets/groups", {}, { ...POLLED, enabled: kind === "dataset" });
  const groups = (kind === "dataset" && defined.data) || [];
  const namespaces =
    data?.items.filter((one) => one[`${kind}s`] > 0 && !(groups.length && one.name === ASSETS)) ?? [];
  if (namespaces.length + groups.length === 0) return null;
  const choice = (label: string, size: number | undefined, name: string, within = "") => (
    <button
      type="button"
      key={`${name} ${within}`}
      className={within ? "quiet group" : "quiet"}
      title={within || name}
      aria-pressed={name === namespace && within === group}
      onClick={() => {
        setNamespace(name);
        setGroup(within);
      }}
    >
      <span className="clip">{label}</span>
      <span className="faint number push">{size?.toLocaleString()}</span>
    </button>
  );
  return (
    <nav className="side-list namespaces" aria-label="Namespaces">
      {choice("All namespaces", undefined, "")}
      {groups.length > 0 &&
        choice(
          "Assets",
          groups.reduce((sum, one) => sum + one.assets, 0),
          ASSETS,
        )}
      {groups.map((one) => choice(one.name, one.assets, ASSETS, one.name))}
      {namespaces.map((one) => choice(shortPath(one.name), one[`${kind}s`], one.name))}
      {data && data.total > MOST && <p className="faint">Only the first namespaces are listed.</p>}
    </nav>
  );
}
