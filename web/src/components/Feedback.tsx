/** What stands in for content that is missing, on its way, or refused. */

import type { ReactNode } from "react";
import { type Fault, problemsOf } from "../api/client";
import { Dialog } from "./Dialog";

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function Problem({ fault }: { fault: Fault }) {
  return (
    <div className="problem">
      {fault.file && <code>{fault.line === null ? fault.file : `${fault.file}:${fault.line}`}</code>}
      <p>{fault.message}</p>
    </div>
  );
}

/** Shows nothing if there is no error. */
export function Refusal({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <div className="notice danger" role="alert">
      {problemsOf(error).map((fault) => (
        <Problem key={`${fault.key}${fault.message}`} fault={fault} />
      ))}
    </div>
  );
}

/** For a control that has no room beside it. Shows nothing if there is no error. */
export function RefusalDialog(props: { title: string; error: unknown; onClose: () => void }) {
  if (!props.error) return null;
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <div className="stack">
        <Refusal error={props.error} />
        <footer>
          <button type="button" onClick={props.onClose}>
            Close
          </button>
        </footer>
      </div>
    </Dialog>
  );
}

export const Loading = () => (
  <div className="loading" role="status">
    Loading…
  </div>
);

/** Keeps showing what it has when asking again fails. */
export function Await<Data>(props: {
  query: { data?: Data; error: unknown };
  children: (data: Data) => ReactNode;
}) {
  const { data, error } = props.query;
  if (data !== undefined) return props.children(data);
  return error ? <Refusal error={error} /> : <Loading />;
}
