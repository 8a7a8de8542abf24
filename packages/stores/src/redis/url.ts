import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";

/** The host and port of a Redis URL: the part that may be logged. Throws, without quoting it, for a bad URL. */
export function addressOf(redisUrl: string): string {
  try {
    const { protocol, host, username, password, pathname, search, hash } = new URL(redisUrl);
    decodeURIComponent(username + password);
    // An unescaped "/", "?" or "#" in a password would make its start the host.
    if (/^rediss?:$/.test(protocol) && host && /^\/?\d*$/.test(pathname) && !hash && !search.includes("@")) return host;
  } catch {
    // The parser's error carries the whole URL.
  }
  throw new Error(
    "The Redis URL is not valid. Write redis://[user:password@]host[:port][/database], or rediss:// for TLS, " +
      "and percent-encode special characters in the password.",
  );
}

/** Left to itself, ioredis names no host in the handshake, and sends the password in the clear for `REDISS://`. */
export function tlsOf(redisUrl: string): ConnectionOptions | undefined {
  const { protocol, hostname } = new URL(redisUrl);
  if (protocol !== "rediss:") return undefined;
  return hostname.startsWith("[") || isIP(hostname) ? {} : { servername: hostname };
}
