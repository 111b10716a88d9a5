import { api, IDLE } from "../../api/client";
import { Problem } from "../../components/Feedback";

/** Errors are open, and warnings folded. With none, it shows nothing. */
export function LoadProblems({ kind }: { kind: "errors" | "warnings" }) {
  const { data } = api.useQuery("get", `/api/load-${kind}`, {}, { refetchInterval: IDLE });
  if (!data?.total) return null;
  const { items, total } = data;
  return (
    <details
      className={`notice load-problems ${kind === "errors" ? "danger" : "warning"}`}
      open={kind === "errors"}
    >
      <summary>
        {total.toLocaleString()} load {total === 1 ? kind.slice(0, -1) : kind}
      </summary>
      <div>
        {items.map((fault) => (
          <Problem key={`${fault.file}:${fault.line} ${fault.message}`} fault={fault} />
        ))}
        {total > items.length && (
          <p className="muted">
            These are the first {items.length}. <code>cauce inspect FOLDER</code> lists them all.
          </p>
        )}
      </div>
    </details>
  );
}
