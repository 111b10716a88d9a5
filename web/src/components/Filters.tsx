/** The controls above a list. Each keeps its choice in the URL, and turns back to the first page. */

import { useSearchParams } from "wouter";
import { useParam } from "../lib/address";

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

export function useIsFiltered(): boolean {
  return useSearchParams()[0].size > 0;
}

export function ClearFilters() {
  const [params, setParams] = useSearchParams();
  if ([...params.keys()].every((name) => name === "page")) return null;
  return (
    <button type="button" className="quiet" onClick={() => setParams({}, { replace: true })}>
      Clear filters
    </button>
  );
}
