import { keepPreviousData } from "@tanstack/react-query";
import { api, IDLE } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { StateIcon } from "../../components/State";
import { Time } from "../../components/Time";
import { usePreferences } from "../../lib/preferences";
import { fromZone } from "../../lib/time";
import { Listing, Search, useFilter, useWindow } from "./Listing";

/** A year that is still being typed is no filter yet. */
const isDay = (text: string) => /^[1-8]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

const inWords = (action: string) => action.replaceAll("_", " ");

export function Audit() {
  const { zone } = usePreferences();
  const [search] = useFilter("search");
  const [actor, setActor] = useFilter("actor");
  const [action, setAction] = useFilter("action");
  const [refused, setRefused] = useFilter("refused");
  const [since, setSince] = useFilter("since");
  const [until, setUntil] = useFilter("until");
  const wanted = {
    ...useWindow(),
    search,
    actor,
    action,
    refused: refused ? refused === "true" : undefined,
    since: isDay(since) ? fromZone(since, zone) : undefined,
    until: isDay(until) ? fromZone(`${until}T23:59:59`, zone).replace(".000Z", ".999999Z") : undefined,
  };
  const query = api.useQuery(
    "get",
    "/api/audit",
    { params: { query: wanted } },
    // New entries would push those of a later page along.
    { refetchInterval: wanted.offset === 0 && IDLE, placeholderData: keepPreviousData },
  );
  return (
    <Listing
      query={query}
      keyOf={(one) => one.id}
      columns={{
        When: (one) => <Time at={one.at} precision="second" />,
        Who: ({ actor }) => actor && <Only label={actor} onClick={() => setActor(actor)} />,
        Action: ({ action }) => <Only label={inWords(action)} onClick={() => setAction(action)} />,
        Outcome: ({ status }) => (
          <span className="row number">
            <StateIcon state={status < 400 ? "success" : "failed"} size={14} />
            {status < 400 ? "Done" : `${status < 500 ? "Refused" : "Failed"} (${status})`}
          </span>
        ),
        Request: ({ method, path, detail }) => (
          <code>
            {method} {path}{" "}
            {Object.keys(detail).length > 0 && <span className="muted">{JSON.stringify(detail)}</span>}
          </code>
        ),
        From: ({ address }) => address && <span className="number">{address}</span>,
      }}
      none={<Empty title="Nothing has been recorded yet">Each change and each sign-in will be.</Empty>}
    >
      <Search label="Search the log" />
      <select aria-label="Outcome" value={refused} onChange={(event) => setRefused(event.target.value)}>
        <option value="">Any outcome</option>
        <option value="false">Done</option>
        <option value="true">Refused</option>
      </select>
      <label className="row muted">
        From <input type="date" value={since} onChange={(event) => setSince(event.target.value)} />
      </label>
      <label className="row muted">
        to <input type="date" value={until} onChange={(event) => setUntil(event.target.value)} />
      </label>
      {actor && (
        <button type="button" aria-pressed onClick={() => setActor("")}>
          Only {actor} ×
        </button>
      )}
      {action && (
        <button type="button" aria-pressed onClick={() => setAction("")}>
          Only {inWords(action)} ×
        </button>
      )}
    </Listing>
  );
}

const Only = ({ label, onClick }: { label: string; onClick: () => void }) => (
  <button type="button" className="only" title="Show only these" onClick={onClick}>
    {label}
  </button>
);
