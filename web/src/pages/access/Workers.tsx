import { api, IDLE, LIVE } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { Time } from "../../components/Time";
import { Listing } from "./Listing";
import { Use } from "./Pools";

const STATES = { working: "Working", draining: "Draining", silent: "Not heard from" };

export function Workers() {
  const { data, error } = api.useQuery(
    "get",
    "/api/workers",
    {},
    { refetchInterval: ({ state }) => (state.data?.queues.some((one) => one.running) ? LIVE : IDLE) },
  );
  // The answer is whole, so there is one page.
  const whole = <Item,>(items?: Item[]) => ({ data: items && { items, total: 0 }, error });
  return (
    <>
      <Listing
        query={whole(data?.queues)}
        keyOf={(one) => one.name}
        columns={{
          Queue: (one) => <strong>{one.name}</strong>,
          "Run by": (one) =>
            one.local ? (
              "The server"
            ) : one.workers ? (
              `${one.workers} ${one.workers === 1 ? "worker" : "workers"}`
            ) : (
              <>
                No worker. Start one with <code>cauce worker --queues {one.name}</code>
              </>
            ),
          "Slots in use": (one) => <Use used={one.running} slots={one.slots} />,
          Queued: (one) => <span className="number">{one.queued}</span>,
        }}
        none={<Empty title="No queue has tasks or workers" />}
      />
      <Listing
        query={whole(data?.workers)}
        keyOf={(one) => one.id}
        columns={{
          Worker: (one) => <strong>{one.name}</strong>,
          State: (one) => STATES[one.state],
          Queues: (one) => one.queues.join(", "),
          "Slots in use": (one) => <Use used={one.running} slots={one.slots} />,
          Joined: (one) => <Time at={one.joined_at} relative />,
          "Last heard": (one) => <Time at={one.seen_at} precision="second" />,
        }}
        none={
          <Empty title="No workers">
            {data?.broker ? (
              <>
                Start one with <code>cauce worker</code>.
              </>
            ) : (
              "The server has no broker, so it runs every task itself."
            )}
          </Empty>
        }
      />
    </>
  );
}
