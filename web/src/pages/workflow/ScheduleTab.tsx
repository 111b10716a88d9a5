import { Link } from "wouter";
import { api, IDLE } from "../../api/client";
import { Await, Empty } from "../../components/Feedback";
import { Pager, usePaging } from "../../components/Layout";
import { PauseSwitch } from "../../components/PauseSwitch";
import { ScheduleWords } from "../../components/ScheduleWords";
import { Time } from "../../components/Time";
import { inWords, type TabProps } from "./data";

const POLLED = { refetchInterval: IDLE };

const Heads = ({ names }: { names: string[] }) => (
  <thead>
    <tr>
      {names.map((name) => (
        <th key={name}>{name}</th>
      ))}
    </tr>
  </thead>
);

export default function ScheduleTab({ workflow }: TabProps) {
  if (workflow.starters.length === 0) {
    return <Empty title="It has no schedule">It runs when someone, or another workflow, starts it.</Empty>;
  }
  return (
    <div className="fill padded workflow-schedule">
      <h2>What starts it</h2>
      <table className="card">
        <Heads names={["Name", "When", "Last evaluated", "What came of it"]} />
        <tbody>
          {workflow.starters.map((starter) => (
            <tr key={starter.name}>
              <td>
                <PauseSwitch workflow={workflow} starter={starter} /> {starter.name}
              </td>
              <td>
                <ScheduleWords starters={[starter]} />{" "}
                <code className="faint">{starter.crons.join(", ")}</code>
              </td>
              <td>
                <Time at={starter.evaluated_at} relative />
              </td>
              <td>
                {starter.error ? (
                  <pre className="notice danger">{starter.error}</pre>
                ) : (
                  (starter.skipped ?? <span className="faint">–</span>)
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      <Upcoming workflow={workflow} />
      <Backfills workflow={workflow} />
    </div>
  );
}

function Upcoming({ workflow: { id, starters } }: TabProps) {
  const params = { path: { id }, query: { count: 10 } };
  const upcoming = api.useQuery("get", "/api/workflows/{id}/upcoming", { params }, POLLED);
  return (
    <>
      <h2>
        Upcoming runs{" "}
        {starters.some((one) => one.paused) && <span className="faint">if all were switched on now</span>}
      </h2>
      <Await query={upcoming}>
        {(ticks) =>
          ticks.length === 0 ? (
            <p className="faint">None is known in advance.</p>
          ) : (
            <table className="card">
              <Heads names={["Starts", "At", "Its interval is from", "To"]} />
              <tbody>
                {ticks.map((tick, index) => (
                  <tr key={index}>
                    <td>
                      <Time at={tick.fires_at} relative />
                    </td>
                    <td>
                      <Time at={tick.fires_at} />
                    </td>
                    <td>
                      <Time at={tick.interval_start} />
                    </td>
                    <td>
                      <Time at={tick.interval_end} />
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          )
        }
      </Await>
    </>
  );
}

function Backfills({ workflow }: TabProps) {
  const paging = usePaging(10);
  const query = { workflow: workflow.id, limit: paging.limit, offset: paging.offset };
  const backfills = api.useQuery("get", "/api/backfills", { params: { query } }, POLLED);
  return (
    <>
      <h2>Backfills</h2>
      <Await query={backfills}>
        {({ items, total }) =>
          total === 0 ? (
            <p className="faint">There have been none.</p>
          ) : (
            <>
              <table className="card">
                <Heads names={["Backfill", "State", "Dates", "Intervals reached", "Runs"]} />
                <tbody>
                  {items.map((one) => (
                    <tr key={one.id}>
                      <td>
                        <Link href={`/backfills/${one.id}`}>Backfill {one.id}</Link>
                      </td>
                      <td>{one.state}</td>
                      <td>
                        <Time at={one.start} /> to <Time at={one.end} />
                      </td>
                      <td className="number">
                        {one.reached} of {one.intervals}
                      </td>
                      <td>{inWords(one.runs)}</td>
                    </tr>
                  ))}
                </tbody>
              </table>
              <Pager paging={paging} total={total} />
            </>
          )
        }
      </Await>
    </>
  );
}
