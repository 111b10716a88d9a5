import type { ComponentProps } from "react";
import { api, client, IDLE, type Schemas } from "../../api/client";
import { Empty } from "../../components/Feedback";
import { Time } from "../../components/Time";
import { ConfirmButton } from "./forms";
import { Listing, useFilter, useWindow } from "./Listing";

type Session = Schemas["Session"];

const WAYS: Record<string, string> = { password: "Password", link: "Link", oidc: "OIDC", api: "Airflow API" };

// The first that fits, since each browser also claims to be those after it.
const BROWSERS = { "Edg/": "Edge", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari" };
const SYSTEMS = { Android: "Android", "like Mac": "iOS", Windows: "Windows", Mac: "macOS", Linux: "Linux" };

function browserName(agent: string): string {
  const names = [BROWSERS, SYSTEMS].map((known) =>
    Object.entries(known).find(([sign]) => agent.includes(sign)),
  );
  return names.flatMap((found) => found?.[1] ?? []).join(" on ") || agent;
}

export function Sessions() {
  const [name, setName] = useFilter("name");
  const query = api.useQuery(
    "get",
    "/api/sessions",
    { params: { query: { ...useWindow(), name: name || undefined } } },
    { refetchInterval: IDLE },
  );
  return (
    <SessionListing query={query} route="/api/sessions/{id}">
      <span className="muted">The browsers that are signed in{name && ` as ${name}`}.</span>
      {name && (
        <button type="button" className="small" onClick={() => setName("")}>
          Show everyone's
        </button>
      )}
    </SessionListing>
  );
}

type Props = Pick<ComponentProps<typeof Listing<Session>>, "query" | "children"> & {
  route: "/api/sessions/{id}" | "/api/me/sessions/{id}";
};

export function SessionListing({ route, ...listing }: Props) {
  return (
    <Listing
      {...listing}
      keyOf={(one) => one.id}
      columns={{
        ...(route === "/api/sessions/{id}" && { User: (one: Session) => <strong>{one.name}</strong> }),
        Browser: (one) => (
          <span title={one.browser ?? undefined}>
            {browserName(one.browser ?? "Unknown")} {one.current && <span className="tag">this one</span>}
          </span>
        ),
        Address: (one) => one.address,
        "Signed in by": (one) => WAYS[one.way],
        Began: (one) => <Time at={one.created_at} relative />,
        Ends: (one) => <Time at={one.expires_at} relative />,
      }}
      actions={(one) => (
        <ConfirmButton
          verb="Revoke"
          what={`this session of ${one.name}`}
          send={() => client.DELETE(route, { params: { path: { id: one.id } } })}
        >
          {one.current ? "It is the one that you are using." : "That browser is signed out at once."}
        </ConfirmButton>
      )}
      none={<Empty title="Nobody is signed in" />}
    />
  );
}
