/** A config and a choice of tasks while they are written. They are kept in memory only: they may hold secrets. */

import { keepPreviousData } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { api, type Fault, type Schemas } from "../../api/client";
import { useSettled } from "../../lib/settled";
import { edit, type Key, read, valueAt, write } from "./document";
import { isMapping, type Schema, scaffold, schemaOf } from "./schema";

export const MASK = "***";
/** Milliseconds before what is typed is checked. */
export const PAUSE = 250;

/** What is `due` has only not been filled in yet, which is no mistake. */
export type Finding = Fault & { due: boolean };
type Choice = { tasks: string[] | null; upstream: boolean };
export type Draft = ReturnType<typeof useDraft>;

export function useDraft(workflow: Schemas["Workflow"], earlier?: Schemas["RunConfig"], partition?: string) {
  const schema: Schema = schemaOf(workflow.config_schema ?? { type: "object" });
  const [defaults] = useState(() => write(scaffold(schema, true) ?? {}));
  const [text, setText] = useState(() => (earlier === undefined ? defaults : write(earlier.config)));
  const [choice, setChoice] = useState<Choice>({ tasks: null, upstream: true });
  const values = useMemo(() => {
    const found = read(text);
    return found === null ? {} : isMapping(found) ? found : undefined;
  }, [text]);

  const body = useMemo(() => ({ yaml: text, ...choice, partition }), [text, choice, partition]);
  const settled = useSettled(body, PAUSE);
  // The body is the query's key, so a slow answer never takes the place of a newer one.
  const check = api.useQuery(
    "post",
    "/api/workflows/{id}/check",
    { params: { path: { id: workflow.id } }, body: settled },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );

  const hidden = earlier?.masked.length ? [...masks(values, [])] : [];
  const findings: Finding[] = (check.data?.config ?? [])
    .filter((fault) => !hidden.some((key) => same(key, fault.key)))
    .map((fault) => ({
      ...fault,
      due: !!values && !!fault.key?.length && valueAt(values, fault.key) == null,
    }));
  for (const key of hidden) {
    const line = check.data?.config.find((fault) => same(key, fault.key))?.line ?? null;
    findings.push({
      message: "The earlier run's secret is not shown. Enter it again.",
      key,
      line,
      file: null,
      due: true,
    });
  }

  return {
    schema,
    text,
    setText,
    values,
    set: (key: Key, value: unknown) => setText((old) => edit(old, key, value)),
    reset: () => setText(defaults),
    changed: text !== defaults,
    choice,
    setChoice,
    body,
    findings,
    taskProblems: check.data?.tasks ?? [],
    error: check.error,
    checking: settled !== body || check.isPlaceholderData || check.isPending,
    masked: hidden.length > 0 || (!!earlier?.masked.length && !values && text.includes(MASK)),
  };
}

export const same = (one: Key, other: Key | null) => JSON.stringify(one) === JSON.stringify(other);

function* masks(value: unknown, key: Key): Generator<Key> {
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* masks(item, [...key, index]);
  else if (isMapping(value))
    for (const [name, item] of Object.entries(value)) yield* masks(item, [...key, name]);
  else if (typeof value === "string" && value.includes(MASK)) yield key;
}
