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
