import { useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { Icon } from "../components/Icon";
import { assetsUrl } from "../lib/address";
import { LOCAL_ZONE, prefer, type Theme, usePreferences } from "../lib/preferences";
import { useMay, useMe } from "../lib/session";
import { ADMIN_PAGES } from "../pages/access/sections";
import logo from "./logo.svg";
import { Palette } from "./Palette";

const SECTIONS = [
  ["Home", "/", "home"],
  ["Workflows", "/workflows", "workflows"],
  ["Runs", "/runs", "runs"],
  ["Lineage", "/lineage", "lineage"],
  ["Admin", "/admin", "admin"],
  ["API", "/reference", "code"],
] as const;

export function Sidebar() {
  const [path] = useLocation();
  const [searching, setSearching] = useState(false);
  const isAdmin = useMay("admin");
  const sections = SECTIONS.filter(([name]) => name !== "Admin" || isAdmin);
  const pages = [...sections, ["Assets", assetsUrl()] as const, ...(isAdmin ? ADMIN_PAGES : [])];
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      const typing = (event.target as HTMLElement).closest(
        "input, textarea, select, [contenteditable], dialog",
      );
      if ((event.key === "k" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !typing)) {
        event.preventDefault();
        setSearching(true);
      }
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <aside className="sidebar">
      <div className="brand">
        <img src={logo} alt="" width="24" height="24" />
        Cauce
      </div>
      <button type="button" className="search" onClick={() => setSearching(true)}>
        <Icon name="search" /> Search <kbd>Ctrl K</kbd>
      </button>
      <nav aria-label="Main">
        {sections.map(([name, url, icon]) => (
          <Link key={url} href={url} aria-current={`/${path.split("/")[1]}` === url ? "page" : undefined}>
            <Icon name={icon} /> {name}
          </Link>
        ))}
      </nav>
      <Choices />
      <Account />
      {searching && <Palette pages={pages} onClose={() => setSearching(false)} />}
    </aside>
  );
}

function Choices() {
  const { theme, zone } = usePreferences();
  const zones = new Set(["UTC", LOCAL_ZONE, zone, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <div className="choices">
      <label>
        Time zone
        <select value={zone} onChange={(event) => prefer("zone", event.target.value)}>
          {[...zones].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <label>
        Theme
        <select value={theme} onChange={(event) => prefer("theme", event.target.value as Theme)}>
          <option value="system">System</option>
          <option value="light">Light</option>
          <option value="dark">Dark</option>
        </select>
      </label>
    </div>
  );
}

function Account() {
  const me = useMe();
  // A new page, so that nothing that was fetched stays in memory.
  const signOut = api.useMutation("post", "/api/sign-out", { onSuccess: () => location.assign("/sign-in") });
  return (
    <div className="account">
      <Link href="/account" className="clip" title={`${me.name}, ${me.role}`}>
        {me.name} <span className="faint">{me.role === me.name ? "" : me.role}</span>
      </Link>
      <button type="button" className="quiet small" onClick={() => signOut.mutate({})}>
        Sign out
      </button>
    </div>
  );
}
