import { signal } from "@preact/signals";

/** The time in milliseconds, updated each second. */
export const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

/** A length of time in its largest units: "11 h 59 min". */
export function duration(milliseconds: number, units = 2): string {
  let seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const parts: string[] = [];
  for (const [unit, size] of UNITS) {
    if (parts.length > 0 || seconds >= size) parts.push(`${Math.floor(seconds / size)} ${unit}`);
    seconds %= size;
  }
  return parts.slice(0, units).join(" ") || "0 s";
}

export function Countdown({ until, units }: { until: string | number; units?: number }) {
  return <span role="timer">{duration(new Date(until).getTime() - now.value, units)}</span>;
}

/** A moment, relative to now if it was recent. */
export function When({ at }: { at: string }) {
  const date = new Date(at);
  const age = now.value - date.getTime();
  let text = date.toLocaleDateString(undefined, { dateStyle: "medium" });
  if (Math.abs(age) < 60_000) text = "just now";
  else if (age > 0 && age < 7 * 86_400_000) text = `${duration(age, 1)} ago`;
  return (
    <time dateTime={at} title={date.toLocaleString()}>
      {text}
    </time>
  );
}
