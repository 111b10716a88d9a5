import { useState } from "react";
import { Link } from "wouter";
import { api, client, IDLE } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { Time } from "../../components/Time";
import { Copyable } from "./Copyable";
import { AddButton, ConfirmButton, type Entered, Field } from "./forms";
import { Listing, useWindow } from "./Listing";
import { RoleField } from "./Roles";

export function Tokens() {
  const query = api.useQuery(
    "get",
    "/api/tokens",
    { params: { query: useWindow() } },
    { refetchInterval: IDLE },
  );
  const [made, setMade] = useState<string>();
  async function add({ name, role, days }: Entered) {
    const { data } = await client.POST("/api/tokens", {
      body: { name, role, days: days ? Number(days) : null },
    });
    setMade(data?.token);
  }
  return (
    <>
      {made && (
        <div className="notice stack new-token" role="status">
          <div className="row">
            <strong>Copy the new token now.</strong> It will not be shown again.
            <button type="button" className="small push" onClick={() => setMade(undefined)}>
              Done
            </button>
          </div>
          <Copyable text={made} />
        </div>
      )}
      <Listing
        query={query}
        keyOf={(one) => one.id}
        columns={{
          Name: (one) => (one.name ? <strong>{one.name}</strong> : null),
          Id: (one) => one.id,
          Role: (one) => one.role,
          Made: (one) => <Time at={one.created_at} />,
          Expires: ({ expires_at: at }) =>
            at === null ? "Never" : Date.parse(at) < Date.now() ? "Expired" : <Time at={at} relative />,
        }}
        actions={(one) => (
          <ConfirmButton
            verb="Revoke"
            what={`the token ${one.name || one.id}`}
            send={() => client.DELETE("/api/tokens/{id}", { params: { path: { id: one.id } } })}
          >
            Whatever uses it is refused from now on.
          </ConfirmButton>
        )}
        none={<Empty title="No tokens yet">Add one for each script or service that calls this server.</Empty>}
      >
        <span className="muted">
          A token lets a program call <Link href="/reference">the API</Link> with a role.
        </span>
        <AddButton noun="token" send={add}>
          <Field label="Name" name="name" required hint="What will use it. The audit log shows this." />
          <RoleField />
          <Field
            label="Days until it expires"
            name="days"
            type="number"
            min={1}
            defaultValue={90}
            hint="Leave it empty for never."
          />
        </AddButton>
      </Listing>
    </>
  );
}
