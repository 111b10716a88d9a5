import type { ComponentType } from "react";
import { Link, useParams } from "wouter";
import { Empty } from "../../components/Feedback";
import { PageHeader, Tabs } from "../../components/Layout";
import { useMay, useMe } from "../../lib/session";
import { Audit } from "./Audit";
import { Connections } from "./Connections";
import { Pools } from "./Pools";
import { Roles } from "./Roles";
import { Sessions } from "./Sessions";
import { Settings } from "./Settings";
import { ADMIN_PAGES, ADMIN_SECTIONS } from "./sections";
import { Tokens } from "./Tokens";
import { Users } from "./Users";
import { Variables } from "./Variables";
import { Workers } from "./Workers";

const CONTENTS: Record<keyof typeof ADMIN_SECTIONS, ComponentType> = {
  connections: Connections,
  variables: Variables,
  pools: Pools,
  workers: Workers,
  users: Users,
  sessions: Sessions,
  roles: Roles,
  tokens: Tokens,
  settings: Settings,
  audit: Audit,
};

export default function Admin() {
  const { tab = "connections" } = useParams<{ tab?: string }>();
  const { role } = useMe();
  const section = Object.hasOwn(CONTENTS, tab) ? (tab as keyof typeof CONTENTS) : undefined;
  const Content = section && CONTENTS[section];
  return (
    <>
      <PageHeader title="Admin" />
      {useMay("admin") ? (
        <>
          <Tabs tabs={ADMIN_PAGES} current={section ? ADMIN_SECTIONS[section] : ""} />
          {Content ? <Content /> : <Empty title="There is no such section" />}
        </>
      ) : (
        <Empty title="Only an admin can open this page">
          Your role is {role}. <Link href="/account">See what it allows</Link>, or ask an admin for another.
        </Empty>
      )}
    </>
  );
}
