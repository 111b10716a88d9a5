import { keepPreviousData } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, client, IDLE, type Schemas } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { Time } from "../../components/Time";
import { useMe } from "../../lib/session";
import { AddButton, ConfirmButton, type Entered, Field, FormButton, NewPassword, Tick } from "./forms";
import { Listing, Search, useFilter, useWindow } from "./Listing";
import { RoleField } from "./Roles";

const add = ({ name, role, password }: Entered) =>
  client.POST("/api/users", { body: { name, role, password: password || null } });

export function Users() {
  const [search] = useFilter("search");
  const query = api.useQuery(
    "get",
    "/api/users",
    { params: { query: { ...useWindow(), search } } },
    { refetchInterval: IDLE, placeholderData: keepPreviousData },
  );
  return (
    <Listing
      query={query}
      keyOf={(one) => one.name}
      columns={{
        Name: (one) => (
          <>
            <strong>{one.name}</strong> {one.disabled && <span className="tag">disabled</span>}
          </>
        ),
        Role: (one) => one.role,
        "Signs in by": (one) => (one.oidc ? "OIDC" : one.has_password ? "Password" : "Link only"),
        "Last signed in": (one) => <Time at={one.signed_in_at} relative />,
        Added: (one) => <Time at={one.created_at} precision="day" />,
      }}
      actions={(one) => <Actions user={one} />}
      none={
        <Empty title="No users yet">Add one for each person, so that the audit log has their names.</Empty>
      }
    >
      <Search label="Search by name" />
      <AddButton noun="user" send={add}>
        <Field label="Name" name="name" required />
        <RoleField />
        <NewPassword
          label="Password"
          name="password"
          hint={
            <>
              At least 10 characters. Without one, they need a link from <code>cauce users link NAME</code>.
            </>
          }
        />
      </AddButton>
    </Listing>
  );
}

function Actions({ user }: { user: Schemas["User"] }) {
  const params = { path: { name: user.name } };
  const change = ({ role, password, disabled }: Entered) =>
    client.PATCH("/api/users/{name}", {
      params,
      body: { role, password: password || null, disabled: Boolean(disabled) },
    });
  const isMe = useMe().name === user.name;
  return (
    <>
      <Link className="button quiet small" href={`/admin/sessions?name=${encodeURIComponent(user.name)}`}>
        Sessions
      </Link>
      <FormButton label="Edit" title={`Edit ${user.name}`} send={change}>
        {user.oidc ? (
          <p className="muted">The provider signs them in, and their groups there set their role.</p>
        ) : (
          <>
            {!isMe && <RoleField current={user.role} />}
            <NewPassword
              label="New password"
              name="password"
              hint="Leave it empty to change nothing. A new one signs them out."
            />
          </>
        )}
        {!isMe && (
          <Tick
            label="Disabled: signed out, kept out, and their tokens revoked"
            name="disabled"
            defaultChecked={user.disabled}
          />
        )}
      </FormButton>
      {!isMe && (
        <ConfirmButton
          verb="Delete"
          what={`the user ${user.name}`}
          send={() => client.DELETE("/api/users/{name}", { params })}
        >
          Their sessions end, and the tokens that they made are revoked.
          {user.oidc && " The provider can sign them in again. To keep them out, disable them instead."}
        </ConfirmButton>
      )}
    </>
  );
}
