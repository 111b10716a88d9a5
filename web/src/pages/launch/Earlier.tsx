import { Link } from "wouter";
import { api, IDLE } from "../../api/client";
import { Time } from "../../components/Time";
import { count } from "../../lib/amounts";

export function Earlier({ workflow }: { workflow: string }) {
  const query = { workflow, limit: 10 };
  const { data } = api.useQuery("get", "/api/backfills", { params: { query } }, { refetchInterval: IDLE });
  if (!data?.total) return null;
  return (
    <nav className="backfills-made" aria-label="Latest backfills">
      <h3>Latest backfills</h3>
      {data.items.map(({ id, start, end, intervals, state }) => (
        <div key={id} className="row">
          <Link href={`/backfills/${id}`}>Backfill {id}</Link>
          <span className="muted">
            {start === null ? (
              count(intervals, "run")
            ) : (
              <>
                <Time at={start} precision="day" /> to <Time at={end} precision="day" />
              </>
            )}
          </span>
          <span className="tag push">{state}</span>
        </div>
      ))}
    </nav>
  );
}
