const DURATION_UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(ms|msecs?|millis|milliseconds?)$/i, 1],
  [/^(s|secs?|seconds?)$/i, 1000],
  // A lone capital M is left out: some write it for months.
  [/^m$|^[mM](ins?|inutes?|INS?|INUTES?)$/, 60_000],
  [/^(h|hrs?|hours?)$/i, 3_600_000],
  [/^(d|days?)$/i, 86_400_000],
  [/^(w|weeks?)$/i, 604_800_000],
  [/^(y|years?)$/i, 365 * 86_400_000],
];

/** Reads `15s`, `1.5 hours` or `1h 30m` as milliseconds. A number without a unit is ambiguous, and is not read. */
export function readDurationMs(text: string): number | undefined {
  if (!/^(\d+(\.\d+)?\s*[a-z]+\s*)+$/i.test(text)) return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)\s*([a-z]+)/gi)) {
    const unitMs = DURATION_UNITS.find(([names]) => names.test(unit))?.[1];
    if (unitMs === undefined) return undefined;
    totalMs += Number(amount) * unitMs;
  }
  return Math.round(totalMs);
}

/** Reads `256MiB`, `256Mi`, `1.5 GB` or a plain count as bytes. `MB` is 1000², and `MiB` 1024². */
export function readBytes(text: string): number | undefined {
  const [, amount, prefix, binary] = /^(\d+(?:\.\d+)?)\s*([kmgt])(i?)b?$/i.exec(text) ?? [];
  if (prefix === undefined) return readCount(text.replace(/\s*(b|bytes)$/i, ""));
  return Math.round(Number(amount) * (binary ? 1024 : 1000) ** ("kmgt".indexOf(prefix.toLowerCase()) + 1));
}

/** Reads `5000000`, `5_000_000`, `5,000,000`, `5e6` or `5M`. `5.000` is not read: it is 5 to some and 5000 to others. */
export function readCount(text: string): number | undefined {
  const digits = /^\d{1,3}([_, ]\d{3})+$/.test(text) ? text.replace(/\D/g, "") : text;
  const scaled = digits.replace(/\s*k$/i, "e3").replace(/\s*M$/, "e6");
  if (!/^[+-]?\d+(\.0|(\.\d+)?e\+?\d+)?$/i.test(scaled)) return undefined;
  return Number.isSafeInteger(Number(scaled)) ? Number(scaled) : undefined;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/i;

/**
 * Reads an ISO date or time as Unix milliseconds. A date means its first moment. Without an offset the time is in UTC,
 * so that replicas in different time zones agree.
 */
export function readInstant(text: string): number | undefined {
  const [, day = "", time = "00:00", offsetHours = "+00", offsetMinutes = "00"] = ISO_TIME.exec(text) ?? [];
  const instant = Date.parse(`${day}T${time}${offsetHours}:${offsetMinutes}`);
  // Date reads 30 February as a day in March.
  return Number.isNaN(instant) || !new Date(day).toISOString().startsWith(day) ? undefined : instant;
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Reads `127.0.0.1:8080`, `[::1]:8080`, `http://localhost:8080/` or a port alone, which means loopback. */
export function readAddress(text: string): Address | undefined {
  const [, ipv6, name, port] = /^(?:http:\/\/)?(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})\/?$/i.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) return undefined;
  return { host: ipv6 || name || "127.0.0.1", port: Number(port) };
}
