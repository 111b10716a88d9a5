import { Component, type ReactNode, Suspense } from "react";
import { Route, Switch, useLocation } from "wouter";
import { api, IDLE, Refused } from "../api/client";
import { Empty, Loading, Refusal } from "../components/Feedback";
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
  if (path === "/sign-in" || path.startsWith("/api/sign-in/") || isSignedOut(me.error)) {
    return (
      <Suspense>
        <SignIn ended={Boolean(me.data && me.error)} />
      </Suspense>
    );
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
          <Suspense fallback={<Loading />}>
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
          </Suspense>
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
