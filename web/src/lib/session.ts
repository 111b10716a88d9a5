/** Who is signed in. The server decides what they may do; this only spares them a button that would fail. */

import { createContext, use } from "react";
import type { Schemas } from "../api/client";

const RANKS = ["viewer", "operator", "admin", "owner"] as const;

export const Session = createContext<Schemas["Me"] | null>(null);

export const useMe = () => use(Session) as Schemas["Me"];

export function useMay(rank: "operator" | "admin"): boolean {
  return RANKS.indexOf(useMe().rank as (typeof RANKS)[number]) >= RANKS.indexOf(rank);
}
