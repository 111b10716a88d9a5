/** The admin page's tabs, by the last part of their address. The palette finds them too. */
export const ADMIN_SECTIONS = {
  connections: "Connections",
  variables: "Variables",
  pools: "Pools",
  workers: "Workers",
  users: "Users",
  sessions: "Sessions",
  roles: "Roles",
  tokens: "Tokens",
  settings: "Settings",
  audit: "Audit log",
};

export const ADMIN_PAGES = Object.entries(ADMIN_SECTIONS).map(([part, name]): [string, string] => [
  name,
  `/admin/${part}`,
]);
