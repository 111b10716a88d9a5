import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import createFetchClient from "openapi-fetch";
import createQueryClient from "openapi-react-query";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type State = Schemas["State"];
export type Fault = Schemas["Fault"];

/** How often a page asks again: while something is running on it, and otherwise. */
export const LIVE = 1000;
export const IDLE = 5000;

export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly problems: Fault[],
  ) {
    super(problems.map((problem) => problem.message).join("\n"));
  }
}

/** Every call that is not answered with success throws `Refused`. */
export const client = createFetchClient<paths>({ headers: { "X-Requested-With": "cauce" } });

client.use({
  async onResponse({ response }) {
    if (!response.ok) {
      const body = await response.json().catch(() => null);
      throw new Refused(response.status, body?.problems ?? [said(`The server answered ${response.status}.`)]);
    }
  },
  onError: () => new Refused(0, [said("The server cannot be reached.")]),
});

/** `api.useQuery("get", path, {params}, options)` and `api.useMutation("post", path)`. */
export const api = createQueryClient(client);

export const queries: QueryClient = new QueryClient({
  // A server on this machine is there even when the browser is offline.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  queryCache: new QueryCache({
    onError(error, query) {
      if (error instanceof Refused && error.status === 401 && query.queryKey[1] !== "/api/me") {
        void queries.invalidateQueries({ queryKey: ["get", "/api/me"] });
      }
    },
  }),
  // Any change may show anywhere on the page.
  mutationCache: new MutationCache({ onSuccess: () => void queries.invalidateQueries() }),
});

export function problemsOf(error: unknown): Fault[] {
  return error instanceof Refused ? error.problems : [said(String(error))];
}

function said(message: string): Fault {
  return { message, file: null, line: null, key: null };
}
