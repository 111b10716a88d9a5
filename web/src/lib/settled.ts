import { useEffect, useState } from "react";

/** Follows a value once it has stopped changing, so that scrolling or typing does not send a request a step. */
export function useSettled<Value>(value: Value): Value {
  const text = JSON.stringify(value);
  const [settled, settle] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => settle(text), 150);
    return () => clearTimeout(timer);
  }, [text]);
  return JSON.parse(settled);
}
