import { Link } from "wouter";
import { api, IDLE, LIVE } from "../../api/client";
import { Await, Refusal } from "../../components/Feedback";
import { PageHeader } from "../../components/Layout";
import { useParam } from "../../lib/address";
import { Active, Failed } from "./Activity";
import { FirstUse } from "./FirstUse";
import { LoadProblems } from "./LoadProblems";
import { Late, Next } from "./Outlook";
import "./home.css";

export default function Home() {
  const [more] = useParam("more");
  const params = { query: { limit: more ? 200 : 8 } };
  const activity = api.useQuery(
    "get",
    "/api/overview/activity",
    { params },
    {
      placeholderData: (before) => before,
      refetchInterval: ({ state }) => (state.data?.active.total ? LIVE : IDLE),
    },
  );
  const outlook = api.useQuery(
    "get",
    "/api/overview/outlook",
    { params },
    {
      placeholderData: (before) => before,
      refetchInterval: ({ state }) => (state.data?.workflows === 0 ? LIVE : IDLE),
    },
  );
  const { workflows, paused, late, next } = outlook.data ?? {};
  return (
    <>
      <PageHeader title="Home">
        {!!workflows && (
          <span className="muted">
            <Link href="/workflows">
              {workflows.toLocaleString()} workflow{workflows > 1 && "s"}
            </Link>
            {!!paused && (
              <>
                , <Link href="/workflows?paused=true">{paused.toLocaleString()} paused</Link>
              </>
            )}
          </span>
        )}
      </PageHeader>
      <div className="fill home stack">
        <LoadProblems kind="errors" />
        <Await query={activity}>
          {({ failed, active, has_runs }) => (
            <>
              {!outlook.data && <Refusal error={outlook.error} />}
              {workflows !== undefined && (workflows === 0 || !has_runs) && (
                <FirstUse hasWorkflows={workflows > 0} />
              )}
              {(has_runs || !!workflows) && (
                <div className="columns">
                  <div className="stack">
                    <Failed runs={failed} />
                    <Late late={late} />
                  </div>
                  <div className="stack">
                    <Active runs={active} />
                    <Next next={next} />
                  </div>
                </div>
              )}
              <LoadProblems kind="warnings" />
            </>
          )}
        </Await>
      </div>
    </>
  );
}
