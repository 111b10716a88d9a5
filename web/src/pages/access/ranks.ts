/** What each rank may do besides what those before it may. */
export const RANKS = {
  viewer: "Read workflows, runs, logs and values",
  operator: "Trigger, pause, reload, backfill and edit runs",
  admin: "Manage connections, variables, pools and access, and read the settings and the audit log",
};
