import { useQuery } from "@tanstack/react-query";
import { client } from "../../api/client";
import { exactly } from "./document";

/** For what a config starts from, whose numbers will be sent back. */
export function useExactly<Data>(
  path: "/api/workflows/{id}" | "/api/runs/{id}/config",
  id: string,
  enabled = true,
) {
  return useQuery<Data>({
    queryKey: ["exactly", path, id],
    queryFn: async () =>
      exactly((await client.GET(path, { params: { path: { id } }, parseAs: "text" })).data ?? ""),
    enabled,
    // A draft must not start from the defaults of a file that has since changed.
    gcTime: 0,
  });
}
