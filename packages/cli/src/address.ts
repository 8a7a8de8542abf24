import type { Address } from "@turnpike/config";

export const DEFAULT_ADDRESS: Address = { host: "127.0.0.1", port: 8080 };

export function urlOf({ host, port }: Address): string {
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}
