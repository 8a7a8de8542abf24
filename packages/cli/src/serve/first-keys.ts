import type { Config } from "@turnpike/gateway";
import type { Keyring } from "@turnpike/gateway/internal";

/** Makes a client key and an admin key where there is none, and returns the lines that show them. */
export function makeFirstKeys({ clients, admin }: Config, keyring: Keyring): string[] {
  const roles = new Set(keyring.list().map(({ role }) => role));
  const lines: string[] = [];
  if (!clients?.length && !roles.has("client")) {
    lines.push(`Client key (shown only this once): ${keyring.create("client", { id: "default" })}`);
  }
  if (!admin?.key && !roles.has("admin")) {
    lines.push(`Admin key for the dashboard (shown only this once): ${keyring.create("admin", { id: "admin" })}`);
  }
  return lines;
}
