import type { Config } from "@turnpike/config";
import { Keyring } from "@turnpike/server";
import type { OpenedStores } from "@turnpike/stores";

const NONE_MADE =
  'No first key was made, since Redis is down and may already hold some. To make one, run "turnpike keys create ID".';

/** Makes a client key and an admin key where there is none, and returns the lines that show them. */
export async function makeFirstKeys({ clients, admin }: Config, stores: OpenedStores): Promise<string[]> {
  const keyring = new Keyring(stores);
  const isMade = (role: string): boolean => keyring.list().some((key) => key.role === role);
  const lacksClient = (): boolean => !clients?.length && !isMade("client");
  const lacksAdmin = (): boolean => !admin?.key && !isMade("admin");
  if (!lacksClient() && !lacksAdmin()) return [];
  // Otherwise each new replica would add a key without limits, which all the others would then accept.
  if (!(await stores.loaded)) return [NONE_MADE];

  const lines: string[] = [];
  if (lacksClient()) lines.push(`Client key (shown only this once): ${keyring.create("client", { id: "default" })}`);
  if (lacksAdmin()) {
    lines.push(`Admin key for the dashboard (shown only this once): ${keyring.create("admin", { id: "admin" })}`);
  }
  return lines;
}
