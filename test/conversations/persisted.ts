import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type MockUpstream, type TurnResult, transcript } from "@turnpike/testkit";
import type { GatewayAccess } from "../support/gateway-access.js";

export const HISTORY_KEY = "a-history-key-of-32-characters-0";
export const PERSIST = { persist: true, key: HISTORY_KEY };
export const TWO_CLIENTS = ["one", "two"].map((id) => ({ id, key: `tp-key-of-client-${id}` }));

export const following = (parent: TurnResult | undefined, input: unknown, store = false) => ({
  store,
  previous_response_id: parent?.responseId,
  input,
});

/** What the user had said, as the model last saw it. */
export function questionsSeen({ requests }: MockUpstream): string[] {
  return transcript(requests.at(-1)?.context ?? []).flatMap((line) => /^user: (.*)/s.exec(line)?.[1] ?? []);
}

/** The value of `turnpike_history_<name>`. */
export async function historyMetric({ fetch }: Pick<GatewayAccess, "fetch">, name: string): Promise<number> {
  const text = await (await fetch("/metrics")).text();
  return Number(new RegExp(`^turnpike_history_${name} (.+)$`, "m").exec(text)?.[1]);
}

/** Every file under a folder, joined. */
export function bytesUnder(dir: string): Buffer {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Buffer.concat(files.map(({ parentPath, name }) => readFileSync(join(parentPath, name))));
}
