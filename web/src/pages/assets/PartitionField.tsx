import { useId } from "react";
import type { usePartitions } from "./data";

const OFFERED = 200;

type Props = {
  label: string;
  partitions: ReturnType<typeof usePartitions>;
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
};

/** A partition's key. It offers the latest of those that hold what has been typed. */
export function PartitionField({ label, partitions, value, onChange, ...rest }: Props) {
  const list = useId();
  const keys = partitions.data?.keys ?? [];
  const offered = keys.filter((key) => key.toLowerCase().includes(value.toLowerCase())).slice(-OFFERED);
  return (
    <>
      <label className="field">
        {label}
        <input
          {...rest}
          className="mono"
          // The default comes with the keys, and would land in the middle of what is being typed.
          readOnly={partitions.isLoading}
          list={list}
          autoComplete="off"
          spellCheck={false}
          value={value}
          onChange={(event) => onChange(event.target.value)}
        />
      </label>
      <datalist id={list}>
        {offered.reverse().map((key) => (
          <option key={key} value={key} />
        ))}
      </datalist>
    </>
  );
}
