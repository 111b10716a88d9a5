import { Component, type ReactNode, useEffect } from "react";
import { matchRoute, Route, Switch, useLocation, useRouter } from "wouter";
import { api, IDLE, Refused } from "../api/client";
import { Empty, Refusal } from "../components/Feedback";
import { Session } from "../lib/session";
import { PAGES, SignIn } from "./pages";
import { ServerNotice } from "./ServerNotice";
import { Sidebar } from "./Sidebar";
import "./shell.css";

const isSignedOut = (error: unknown) => error instanceof Refused && error.status === 401;

export function App() {
  // Asking on notices a revoked session or a new role. Asking after a refusal would empty the sign-in form.
  const me = api.useQuery(
    "get",
    "/api/me",
    {},
    { refetchInterval: IDLE, enabled: ({ state }) => !isSignedOut(state.error) },
  );
  const [path] = useLocation();
  const { parser } = useRouter();
  // The page's code travels while the server says who this is. If it fails, the page itself will say so.
  useEffect(() => {
    const pattern = Object.keys(PAGES).find((one) => matchRoute(parser, one, path)[0]);
    PAGES[pattern ?? ""]?.preload().catch(() => {});
  }, [parser, path]);
  if (path === "/sign-in" || path.startsWith("/api/sign-in/") || isSignedOut(me.error)) {
    return <SignIn ended={Boolean(me.data && me.error)} />;
  }
  if (!me.data) return <Refusal error={me.error} />;
  return (
    <Session value={me.data}>
      <a className="skip" href="#content">
        Skip to the content
      </a>
      <Sidebar />
      <main id="content" tabIndex={-1}>
        <ServerNotice />
        <Boundary key={path.split("/", 3).join("/")}>
          <Switch>
            {Object.entries(PAGES).map(([pattern, Page]) => (
              <Route key={pattern} path={pattern}>
                <Page />
              </Route>
            ))}
            <Route>
              <Empty title="There is no such page">Press Ctrl K to search.</Empty>
            </Route>
          </Switch>
        </Boundary>
      </main>
    </Session>
  );
}

class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  state: { error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error });

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty title="This page cannot be shown">
        <p>If the server has been upgraded, loading the page again will help.</p>
        <code>{String(this.state.error)}</code>
      </Empty>
    );
  }
}
