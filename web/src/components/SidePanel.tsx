import type { ReactNode } from "react";
import { Icon } from "./Icon";

type Props = {
  label: string;
  title: ReactNode;
  onClose: () => void;
  className?: string;
  children: ReactNode;
};

/** About what is selected in the graph or the list beside it. */
export function SidePanel({ label, title, onClose, className = "", children }: Props) {
  return (
    <aside className={`side-panel stack ${className}`} aria-label={label}>
      <div className="row">
        <h2>{title}</h2>
        <button type="button" className="quiet small push" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      {children}
    </aside>
  );
}

/** It leaves out those that have no value. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
