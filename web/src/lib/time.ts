import { useEffect, useState } from "react";

export type Precision = "day" | "minute" | "second" | "clock" | "millisecond";

const formats = new Map<string, Intl.DateTimeFormat>();

/** `2024-03-05 06:00`, or with "clock" and "millisecond" only the time of day. */
export function formatTime(at: string | number, zone: string, precision: Precision = "minute"): string {
  // Swedish is the locale that writes dates as ISO 8601 does.
  const format =
    formats.get(zone) ??
    new Intl.DateTimeFormat("sv", { timeZone: zone, dateStyle: "short", timeStyle: "medium" });
  formats.set(zone, format);
  const date = new Date(at);
  const text = `${format.format(date)}.${String(date.getMilliseconds()).padStart(3, "0")}`;
  const [from, to] = {
    day: [0, 10],
    minute: [0, 16],
    second: [0, 19],
    clock: [11, 19],
    millisecond: [11, 23],
  }[precision];
  return text.slice(from, to);
}

/** Read what a `date` or `datetime-local` input holds as a time in a zone, and return it in ISO 8601. */
export function fromZone(local: string, zone: string): string {
  const wanted = Date.parse(local.length === 10 ? local : `${local}Z`);
  const error = (guess: number) =>
    Date.parse(`${formatTime(guess, zone, "second").replace(" ", "T")}Z`) - wanted;
  // Twice, since the first guess may lie across a clock change.
  const near = wanted - error(wanted);
  return new Date(near - error(near)).toISOString();
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(milliseconds, 0) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export function formatRelative(at: string, now: number): string {
  const ahead = Date.parse(at) - now;
  const unit = UNITS.find(([, size]) => Math.abs(ahead) >= Math.max(size, 5000));
  if (!unit) return "now";
  const amount = `${Math.floor(Math.abs(ahead) / unit[1])} ${unit[0]}`;
  return ahead > 0 ? `in ${amount}` : `${amount} ago`;
}

/** The present, renewed every so many milliseconds, or with null never. */
export function useNow(every: number | null): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (every === null) return;
    const timer = setInterval(() => tick((count) => count + 1), every);
    return () => clearInterval(timer);
  }, [every]);
  return Date.now();
}
