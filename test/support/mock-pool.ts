import { join } from "node:path";
import type { AccountOptions } from "@turnpike/config";
import {
  type AccountSettings,
  type MockAccount,
  type MockUpstream,
  type MockUpstreamOptions,
  startMockUpstream,
} from "@turnpike/testkit";
import { onTestFinished } from "vitest";
import { scratchDir } from "./scratch.js";

/** An id, or an account's config with `mock` for the settings of its upstream. */
export type TestAccount = string | (Partial<AccountOptions> & { id: string; mock?: Partial<AccountSettings> });

/** Starts a mock upstream that is closed when the test ends. */
export async function startMock(options?: MockUpstreamOptions): Promise<MockUpstream> {
  const mock = await startMockUpstream(options);
  onTestFinished(() => mock.close());
  return mock;
}

/** The config of these accounts on the mock, preferred in the order given. A `codex` one gets a fresh login file. */
export function accountsOn(mock: MockUpstream, accounts: readonly TestAccount[], transport?: string): AccountOptions[] {
  return accounts.map((account, priority) => {
    const { mock: settings, kind = "openai", ...own } = typeof account === "string" ? { id: account } : account;
    const upstream = mock.account(own.id, { ...(kind === "openai" ? {} : { flavor: kind }), ...settings });
    const credential =
      kind === "codex"
        ? { authFile: own.authFile ?? loginFile(upstream), tokenUrl: mock.tokenUrl }
        : { apiKey: own.apiKeyFile ? undefined : upstream.apiKey };
    return { kind, baseUrl: upstream.baseUrl, priority, transport, ...credential, ...own };
  });
}

function loginFile(account: MockAccount): string {
  return join(scratchDir({ "auth.json": JSON.stringify(account.authFile()) }), "auth.json");
}
