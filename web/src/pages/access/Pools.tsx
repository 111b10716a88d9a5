import { api, client, IDLE, LIVE, type Schemas } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { AddButton, ConfirmButton, type Entered, Field, FormButton, Tick } from "./forms";
import { Listing, useWindow } from "./Listing";

type Pool = Schemas["Pool"];

const UNLIMITED = -1;

function store(name: string, { slots, description, deferred }: Entered, existing: "fail" | "overwrite") {
  const pool = { slots: slots ? Number(slots) : UNLIMITED, description, include_deferred: Boolean(deferred) };
  return client.POST("/api/pools", { body: { pools: { [name]: pool }, existing } });
}

export function Pools() {
  const query = api.useQuery(
    "get",
    "/api/pools",
    { params: { query: useWindow() } },
    { refetchInterval: ({ state }) => (state.data?.items.some((one) => one.used) ? LIVE : IDLE) },
  );
  return (
    <Listing
      query={query}
      keyOf={(one) => one.name}
      columns={{
        Name: (one) => <strong>{one.name}</strong>,
        "Slots in use": (one) => <Use used={one.used} slots={one.slots} />,
        Queued: (one) => <span className="number">{one.queued}</span>,
        "Deferred tasks": (one) => (one.include_deferred ? "Keep their slots" : "Free their slots"),
        Description: (one) => one.description,
      }}
      actions={(one) => (
        <>
          <FormButton
            label="Edit"
            title={`Edit ${one.name}`}
            send={(entered) => store(one.name, entered, "overwrite")}
          >
            <Fields shown={one} />
          </FormButton>

          <ConfirmButton
            verb="Delete"
            what={`the pool ${one.name}`}
            send={() => client.DELETE("/api/pools/{name}", { params: { path: { name: one.name } } })}
          >
            {one.used} of its slots are in use, and {one.queued} more are asked for.
          </ConfirmButton>
        </>
      )}
      none={<Empty title="No pools yet" />}
    >
      <span className="muted">A pool limits how many of the tasks that name it run at once.</span>
      <AddButton noun="pool" send={(entered) => store(entered.name, entered, "fail")}>
        <Field label="Name" name="name" required />
        <Fields />
      </AddButton>
    </Listing>
  );
}

export function Use({ used, slots }: { used: number; slots: number }) {
  return (
    <span className="row number pool-use">
      <span className="pool-bar">
        <span style={{ width: `${slots > 0 ? Math.min(used / slots, 1) * 100 : 0}%` }} />
      </span>
      {slots === UNLIMITED ? `${used}, with no limit` : `${used} of ${slots}`}
    </span>
  );
}

function Fields({ shown }: { shown?: Pool }) {
  return (
    <>
      <Field
        label="Slots"
        name="slots"
        type="number"
        min={0}
        defaultValue={shown?.slots === UNLIMITED ? "" : shown?.slots}
        hint="Leave it empty for no limit. With 0, no task starts."
      />
      <Field label="Description" name="description" defaultValue={shown?.description ?? ""} />
      <Tick
        label="A deferred task keeps its slots"
        name="deferred"
        defaultChecked={shown?.include_deferred}
      />
    </>
  );
}
