import { ConfigError } from "@turnpike/config";
import type { LoadedConfig } from "@turnpike/server";

/** The other names under which this machine reaches a server that listens on a host. */
const ALIASES: Readonly<Record<string, readonly string[]>> = {
  localhost: ["127.0.0.1"],
  "127.0.0.1": ["localhost"],
  "0.0.0.0": ["127.0.0.1", "localhost"],
  "[::]": ["127.0.0.1", "[::1]", "localhost"],
};

/**
 * A shell that is set up for a client has the gateway's own URL in `OPENAI_BASE_URL`. An account made from it would hand
 * each turn back to the gateway, without end if its key is a client's.
 *
 * @throws ConfigError
 */
export function refuseOwnAddress({ config, locate }: LoadedConfig, listeningUrl: string): void {
  const own = new URL(listeningUrl);
  const names = [own.hostname, ...(ALIASES[own.hostname] ?? [])];
  const problems = config.accounts.flatMap(({ baseUrl, disabled, proxy = "none" }, index) => {
    if (!baseUrl || disabled || proxy !== "none") return [];
    const { protocol, hostname, port } = new URL(baseUrl);
    if (protocol !== own.protocol || port !== own.port || !names.includes(hostname)) return [];
    const message = "is this gateway's own address, so turns would go in circles. Give the upstream's URL.";
    return { path: ["accounts", index, "baseUrl"], message };
  });
  if (problems.length > 0) throw locate(new ConfigError(problems));
}
