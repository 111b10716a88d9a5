import { useState } from "react";
import { api, client, IDLE, Refused } from "../../api/client";
import { PageHeader } from "../../components/Layout";
import { useMay, useMe } from "../../lib/session";
import { type Entered, Field, FormButton, NewPassword } from "./forms";
import { useWindow } from "./Listing";
import { RANKS } from "./ranks";
import { SessionListing } from "./Sessions";

export default function Account() {
  const me = useMe();
  const may = { viewer: true, operator: useMay("operator"), admin: useMay("admin") };
  const ranks = Object.keys(RANKS) as (keyof typeof RANKS)[];
  const sessions = api.useQuery(
    "get",
    "/api/me/sessions",
    { params: { query: useWindow() } },
    { refetchInterval: IDLE },
  );
  const abilities = (allowed: boolean) =>
    ranks.filter((rank) => may[rank] === allowed).map((rank) => <p key={rank}>{RANKS[rank]}</p>);
  return (
    <>
      <PageHeader title="Your account" />
      <dl className="account-facts">
        <dt>Name</dt>
        <dd>
          <strong>{me.name}</strong>
        </dd>
        <dt>Role</dt>
        <dd>{me.role}</dd>
        <dt>Workflows</dt>
        <dd>{me.workflows ? <code>{me.workflows.join(", ")}</code> : "All"}</dd>
        <dt>You may</dt>
        <dd>{abilities(true)}</dd>
        {!may.admin && (
          <>
            <dt>You may not</dt>
            <dd className="muted">{abilities(false)}</dd>
          </>
        )}
        <dt>Password</dt>
        <dd>
          <Password />
        </dd>
      </dl>
      <SessionListing query={sessions} route="/api/me/sessions/{id}">
        <h2>Where you are signed in</h2>
      </SessionListing>
    </>
  );
}

function Password() {
  const { data } = api.useQuery("get", "/api/me/password");
  const [changed, setChanged] = useState(false);
  async function change({ current_password, password, again }: Entered) {
    if (password !== again) {
      throw new Refused(400, [{ message: "The new passwords differ.", file: null, line: null, key: null }]);
    }
    await client.POST("/api/me/password", { body: { current_password, password } });
    setChanged(true);
  }
  if (!data?.exists)
    return <span className="muted">{data && "None: you sign in by link or through OIDC."}</span>;
  return (
    <div className="row">
      <FormButton
        label="Change password"
        title="Change your password"
        verb="Change"
        look="small"
        send={change}
      >
        <Field
          label="Current password"
          name="current_password"
          type="password"
          autoComplete="current-password"
          required
        />
        <NewPassword label="New password" name="password" required hint="At least 10 characters." />
        <NewPassword label="New password again" name="again" required hint="Your other sessions will end." />
      </FormButton>
      <span role="status">{changed && "Your password has been changed."}</span>
    </div>
  );
}
