import { useEffect, useState } from "react";

/**
 * Follows a value once it has stopped changing, so that scrolling or typing does not send a request a step.
 * It returns the very value that it was given as soon as that has settled.
 */
export function useSettled<Value>(value: Value, delay = 150): Value {
  const text = JSON.stringify({ value });
  const [settled, settle] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => settle(text), delay);
    return () => clearTimeout(timer);
  }, [text, delay]);
  return settled === text ? value : JSON.parse(settled).value;
}
