import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { api, client, IDLE, type Schemas } from "../../api/client";
import { Await } from "../../components/Feedback";
import { AddButton, ConfirmButton, type Entered, Field, FormButton } from "./forms";
import { Listing, useWindow } from "./Listing";
import { RANKS } from "./ranks";

type Role = Schemas["Role"];

const lines = (text: string) => [...new Set(text.split("\n").flatMap((line) => line.trim() || []))];

function store(name: string, { rank, workflows }: Entered, existing: "fail" | "overwrite") {
  const body = { name, rank: rank as "viewer" | "operator", workflows: lines(workflows), existing };
  return client.POST("/api/roles", { body });
}

const allowed = ({ rank }: Role) =>
  rank === "viewer"
    ? RANKS.viewer
    : `As ${rank === "admin" ? "an operator" : "a viewer"}, and ${RANKS[rank].toLowerCase()}`;

export function Roles() {
  const query = api.useQuery(
    "get",
    "/api/roles",
    { params: { query: useWindow() } },
    { refetchInterval: IDLE },
  );
  return (
    <Listing
      query={query}
      keyOf={(one) => one.name}
      columns={{
        Name: (one) => (
          <span className="row">
            <strong>{one.name}</strong> {one.built_in && <span className="tag">built in</span>}
          </span>
        ),
        May: allowed,
        Workflows: ({ workflows }) =>
          workflows ? <code className="clip excerpt">{workflows.join(", ")}</code> : "All",
      }}
      actions={(one) =>
        !one.built_in && (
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
              what={`the role ${one.name}`}
              send={() => client.DELETE("/api/roles/{name}", { params: { path: { name: one.name } } })}
            >
              This is refused while a user or a token has it.
            </ConfirmButton>
          </>
        )
      }
    >
      <span className="muted">A role of your own is a viewer or an operator of only some workflows.</span>
      <AddButton noun="role" send={(entered) => store(entered.name, entered, "fail")}>
        <Field label="Name" name="name" required />
        <Fields />
      </AddButton>
    </Listing>
  );
}

function Fields({ shown }: { shown?: Role }) {
  const [text, setText] = useState(shown?.workflows?.join("\n") ?? "");
  const matches = api.useQuery(
    "post",
    "/api/roles/matches",
    { body: { workflows: lines(text) } },
    { placeholderData: keepPreviousData },
  );
  return (
    <>
      <Field as="select" label="May" name="rank" defaultValue={shown?.rank}>
        <option value="viewer">View</option>
        <option value="operator">View and operate</option>
      </Field>
      <Field
        as="textarea"
        label="Workflows"
        name="workflows"
        className="mono"
        rows={4}
        required
        placeholder="sales_*"
        value={text}
        onChange={(event) => setText(event.target.value)}
        hint="An id or a pattern on each line: * is any text, and ? one character. Case counts."
      />
      <div className="matches" role="status">
        <Await query={matches}>
          {({ items, total, unmatched }) => (
            <>
              <p>
                {total === 1 ? "1 workflow matches" : `${total.toLocaleString()} workflows match`}
                {total > items.length && `. These are the first ${items.length}`}.
                {unmatched.length > 0 && <strong> Nothing matches {unmatched.join(", ")} yet.</strong>}
              </p>
              {items.map((id) => (
                <span key={id} className="tag">
                  {id}
                </span>
              ))}
            </>
          )}
        </Await>
      </div>
    </>
  );
}

export function RoleField({ current = "viewer" }: { current?: string }) {
  const { data } = api.useQuery("get", "/api/roles", { params: { query: { limit: 10_000 } } });
  const [chosen, choose] = useState(current);
  const role = data?.items.find((one) => one.name === chosen);
  return (
    <Field
      as="select"
      label="Role"
      name="role"
      value={chosen}
      onChange={(event) => choose(event.target.value)}
      hint={role ? `${allowed(role)}.${role.workflows ? ` Only ${role.workflows.join(", ")}.` : ""}` : "…"}
    >
      {(data?.items.map((one) => one.name) ?? [current]).map((name) => (
        <option key={name}>{name}</option>
      ))}
    </Field>
  );
}
