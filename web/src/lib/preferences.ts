/** What a person has chosen for this browser. */

import { useSyncExternalStore } from "react";

export type Theme = "system" | "light" | "dark";
type Preferences = { theme: Theme; zone: string };

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const listeners = new Set<() => void>();
let current: Preferences = {
  theme: (localStorage.getItem("theme") as Theme | null) ?? "system",
  zone: localStorage.getItem("zone") ?? LOCAL_ZONE,
};
document.documentElement.dataset.theme = current.theme;

export function prefer<Key extends keyof Preferences>(key: Key, value: Preferences[Key]) {
  current = { ...current, [key]: value };
  localStorage.setItem(key, value);
  document.documentElement.dataset.theme = current.theme;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function usePreferences(): Preferences {
  return useSyncExternalStore(subscribe, () => current);
}
