import { useId } from "react";

const OFFERED = 200;

type Props = {
  label: string;
  keys?: string[];
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
};

/** A partition's key. It offers the latest of those that hold what has been typed. */
export function PartitionField({ label, keys = [], value, onChange, ...rest }: Props) {
  const list = useId();
  const offered = keys.filter((key) => key.toLowerCase().includes(value.toLowerCase())).slice(-OFFERED);
  return (
    <>
      <label className="field">
        {label}
        <input
          {...rest}
          className="mono"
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
