import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { api, client, IDLE, type Schemas } from "../../api/client";
import { Dialog } from "../../components/Dialog";
import { Empty, Refusal } from "../../components/Feedback";
import { StateIcon } from "../../components/State";
import { AddButton, ConfirmButton, type Entered, Field, FormButton, Tick } from "./forms";
import { Listing, Search, useFilter, useWindow } from "./Listing";

type Connection = Schemas["Connection"];

const TYPES = ["postgres", "mysql", "sqlite", "http", "fs", "generic"];
const TEXTS = ["conn_type", "host", "login", "schema", "extra", "description"] as const;

/** Only what differs from what was shown, so that a stored secret stays. */
function changes(entered: Entered, shown?: Connection): Schemas["ConnectionFields"] {
  const texts = TEXTS.filter((name) => entered[name] !== (shown?.[name] ?? ""));
  return {
    ...Object.fromEntries(texts.map((name) => [name, entered[name] || null])),
    port: entered.port ? Number(entered.port) : null,
    password: entered.password || (entered.no_password ? null : undefined),
  };
}

export function Connections() {
  const [search] = useFilter("search");
  const query = api.useQuery(
    "get",
    "/api/connections",
    { params: { query: { ...useWindow(), search } } },
    { refetchInterval: IDLE, placeholderData: keepPreviousData },
  );
  const add = (entered: Entered) =>
    client.POST("/api/connections", { body: { connections: { [entered.name]: changes(entered) } } });
  return (
    <Listing
      query={query}
      keyOf={(one) => one.conn_id}
      columns={{
        Id: (one) => <strong>{one.conn_id}</strong>,
        Type: (one) => one.conn_type,
        Host: (one) => one.host && (one.port === null ? one.host : `${one.host}:${one.port}`),
        Database: (one) => one.schema,
        Login: (one) => one.login,
        Description: (one) => one.description,
      }}
      actions={(one) => {
        const params = { path: { id: one.conn_id } };
        return (
          <>
            <TestButton id={one.conn_id} />
            <FormButton
              label="Edit"
              title={`Edit ${one.conn_id}`}
              send={(entered) =>
                client.PATCH("/api/connections/{id}", { params, body: changes(entered, one) })
              }
            >
              <Fields shown={one} />
            </FormButton>
            <ConfirmButton
              verb="Delete"
              what={`the connection ${one.conn_id}`}
              send={() => client.DELETE("/api/connections/{id}", { params })}
            >
              Its secrets go with it, and tasks that use it will fail.
            </ConfirmButton>
          </>
        );
      }}
      none={
        <Empty title="No connections yet">
          A connection holds the address and the password of a database or a service. Tasks use it by its id.
        </Empty>
      }
    >
      <Search label="Search by id" />
      <span className="muted">Secrets are stored encrypted, and never shown again.</span>
      <AddButton noun="connection" send={add}>
        <Field label="Id" name="name" required />
        <Fields />
      </AddButton>
    </Listing>
  );
}

function Fields({ shown }: { shown?: Connection }) {
  const text = (name: (typeof TEXTS)[number] | "port") => ({ name, defaultValue: shown?.[name] ?? "" });
  return (
    <>
      <div className="field-pairs">
        <Field label="Type" list="connection-types" {...text("conn_type")} />
        <Field label="Database or schema" {...text("schema")} />
        <Field label="Host" {...text("host")} />
        <Field label="Port" type="number" min={0} max={65535} {...text("port")} />
        <Field label="Login" {...text("login")} />
        <Field
          label="Password"
          name="password"
          type="password"
          autoComplete="new-password"
          placeholder={shown?.password ? "Leave empty to keep it" : ""}
        />
      </div>
      <datalist id="connection-types">
        {TYPES.map((type) => (
          <option key={type}>{type}</option>
        ))}
      </datalist>
      {shown?.password && <Tick label="Remove the stored password" name="no_password" />}
      <Field
        as="textarea"
        label="Extra"
        className="mono"
        rows={3}
        hint={`A JSON object.${shown?.extra?.includes("***") ? " Leave *** as it is to keep that secret." : ""}`}
        {...text("extra")}
      />
      <Field label="Description" {...text("description")} />
    </>
  );
}

function TestButton({ id }: { id: string }) {
  const [open, setOpen] = useState(false);
  const { mutate, data, error, isPending } = api.useMutation("post", "/api/connections/{id}/test");
  function test() {
    setOpen(true);
    mutate({ params: { path: { id } } });
  }
  return (
    <>
      <button type="button" className="quiet small" onClick={test}>
        Test
      </button>
      {open && (
        <Dialog title={`Test ${id}`} onClose={() => setOpen(false)} className="access-dialog">
          <div className="stack">
            <div className="connection-test" role="status">
              {!error && <StateIcon state={data ? (data.works ? "success" : "failed") : "running"} />}
              <p>{isPending ? "Connecting as a task would, for up to 20 seconds…" : data?.message}</p>
            </div>
            <Refusal error={error} />
            <footer>
              <button type="button" onClick={() => setOpen(false)}>
                Close
              </button>
            </footer>
          </div>
        </Dialog>
      )}
    </>
  );
}
