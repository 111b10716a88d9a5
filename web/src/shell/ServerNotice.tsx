import { api, IDLE } from "../api/client";

export function ServerNotice() {
  const { data, error } = api.useQuery("get", "/health", {}, { refetchInterval: IDLE });
  if (!error && data?.scheduler_alive !== false) return null;
  return (
    <div className="notice danger server" role="alert">
      <strong>The scheduler is down.</strong>{" "}
      {error
        ? "The server does not answer, so what you see may be out of date."
        : "No run or task will start."}{" "}
      Start it with <code>cauce serve</code>.
    </div>
  );
}
