import { keepPreviousData } from "@tanstack/react-query";
import { api, client, IDLE, type Schemas } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { AddButton, ConfirmButton, type Entered, Field, FormButton } from "./forms";
import { Listing, Search, useFilter, useWindow } from "./Listing";

type Variable = Schemas["Variable"];

const add = ({ name, value, description }: Entered) =>
  client.POST("/api/variables", { body: { variables: { [name]: { value, description } } } });

function change(shown: Variable, { value, description }: Entered) {
  // A text area turns each line's end into "\n".
  const kept = value === (shown.masked ? "" : shown.value.replace(/\r\n?/g, "\n"));
  return client.PATCH("/api/variables/{key}", {
    params: { path: { key: shown.key } },
    body: { description, value: kept ? undefined : value },
  });
}

export function Variables() {
  const [search] = useFilter("search");
  const query = api.useQuery(
    "get",
    "/api/variables",
    { params: { query: { ...useWindow(), search } } },
    { refetchInterval: IDLE, placeholderData: keepPreviousData },
  );
  return (
    <Listing
      query={query}
      keyOf={(one) => one.key}
      columns={{
        Key: (one) => <strong>{one.key}</strong>,
        Value: (one) => <code className="clip excerpt">{one.value.slice(0, 200)}</code>,
        Description: (one) => one.description,
      }}
      actions={(one) => (
        <>
          <FormButton label="Edit" title={`Edit ${one.key}`} send={(entered) => change(one, entered)}>
            <Fields shown={one} />
          </FormButton>
          <ConfirmButton
            verb="Delete"
            what={`the variable ${one.key}`}
            send={() => client.DELETE("/api/variables/{key}", { params: { path: { key: one.key } } })}
          >
            Code that reads it without a default will fail.
          </ConfirmButton>
        </>
      )}
      none={
        <Empty title="No variables yet">
          Workflows read them with <code>Variable.get("key")</code>.
        </Empty>
      }
    >
      <Search label="Search by key" />
      <span className="muted">A value is hidden if its key suggests a secret, as api_token does.</span>
      <AddButton noun="variable" send={add}>
        <Field label="Key" name="name" required />
        <Fields />
      </AddButton>
    </Listing>
  );
}

function Fields({ shown }: { shown?: Variable }) {
  return (
    <>
      <Field
        as="textarea"
        label="Value"
        name="value"
        className="mono"
        rows={6}
        defaultValue={shown?.masked ? "" : shown?.value}
        hint={shown?.masked && "It holds a secret. Leave this empty to keep it, or give the whole new value."}
      />
      <Field label="Description" name="description" defaultValue={shown?.description ?? ""} />
    </>
  );
}
