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
import { Tokens } from "./Tokens";
import { Users } from "./Users";
import { Variables } from "./Variables";

const TABS: [name: string, tab: string, content: ComponentType][] = [
  ["Connections", "connections", Connections],
  ["Variables", "variables", Variables],
  ["Pools", "pools", Pools],
  ["Users", "users", Users],
  ["Sessions", "sessions", Sessions],
  ["Roles", "roles", Roles],
  ["Tokens", "tokens", Tokens],
  ["Settings", "settings", Settings],
  ["Audit log", "audit", Audit],
];

export default function Admin() {
  const { tab = "connections" } = useParams<{ tab?: string }>();
  const { role } = useMe();
  const [current = "", , Content] = TABS.find((one) => one[1] === tab) ?? [];
  return (
    <>
      <PageHeader title="Admin" />
      {useMay("admin") ? (
        <>
          <Tabs tabs={TABS.map(([name, part]) => [name, `/admin/${part}`])} current={current} />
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
