/** The controls above a list. Each keeps its choice in the URL, and turns back to the first page. */

import { useSearchParams } from "wouter";
import { useParam } from "../lib/address";
import { usePreferences } from "../lib/preferences";
import { fromZone } from "../lib/time";

export const RUN_STATES = ["queued", "running", "success", "failed", "cancelled"].map(
  (one) => [one, one] as const,
);

export function useFilter(name: string): [string, (value: string) => void] {
  const [value, setValue] = useParam(name);
  const [, setPage] = useParam("page");
  return [
    value,
    (next) => {
      setValue(next);
      setPage("");
    },
  ];
}

export function TextFilter({ name, label }: { name: string; label: string }) {
  const [value, setValue] = useFilter(name);
  return (
    <input
      type="search"
      size={30}
      maxLength={250}
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={(event) => setValue(event.target.value)}
    />
  );
}

type ChoiceProps = { name: string; label: string; options: (readonly [value: string, text: string])[] };

export function ChoiceFilter({ name, label, options }: ChoiceProps) {
  const [value, setValue] = useFilter(name);
  const isKnown = value === "" || options.some(([option]) => option === value);
  return (
    <select aria-label={label} value={value} onChange={(event) => setValue(event.target.value)}>
      <option value="">{label}: any</option>
      {[...options, ...(isKnown ? [] : [[value, value]])].map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** The first moment of the chosen day in the chosen zone, or with `end` its last. */
export function useDay(name: string, end: 0 | 1): string | undefined {
  const { zone } = usePreferences();
  const [day] = useFilter(name);
  // A year that is still being typed is no filter.
  if (!/^[2-8]\d{3}-\d\d-\d\d$|^19\d\d-\d\d-\d\d$/.test(day) || Number.isNaN(Date.parse(day)))
    return undefined;
  return end ? fromZone(`${day}T23:59:59`, zone).replace(".000", ".999999") : fromZone(day, zone);
}

export function DayFilter({ name, label }: { name: string; label: string }) {
  const [day, setDay] = useFilter(name);
  return (
    <label className="row muted">
      {label}
      <input type="date" value={day} onChange={(event) => setDay(event.target.value)} />
    </label>
  );
}

/** These say what is open in a list, and not what it holds. */
const NO_FILTERS = ["page", "open"];

export function useIsFiltered(): boolean {
  return useSearchParams()[0].size > 0;
}

export function ClearFilters() {
  const [params, setParams] = useSearchParams();
  if ([...params.keys()].every((name) => NO_FILTERS.includes(name))) return null;
  return (
    <button type="button" className="quiet" onClick={() => setParams({}, { replace: true })}>
      Clear filters
    </button>
  );
}
