import type { MockAccount, MockUpstream, MockUpstreamOptions } from "@turnpike/testkit";
import { accountsOn, type SpawnedGateway, spawnGateway, startMock } from "../../test/support/index.js";

export interface PoolOptions {
  respond: MockUpstreamOptions["respond"];
  /** Of both accounts. Default: `openai`. */
  kind?: "openai" | "codex";
  /** Of both accounts. Default: `auto`. */
  transport?: string;
  /** More keys of the config file. */
  config?: Record<string, unknown>;
}

export interface Pool {
  gateway: SpawnedGateway;
  mock: MockUpstream;
  a: MockAccount;
  b: MockAccount;
}

/** Runs `turnpike serve` in front of the mock's accounts `a`, which is preferred, and `b`. */
export async function startPool({ respond, kind, transport, config }: PoolOptions): Promise<Pool> {
  const mock = await startMock({ respond });
  // ChatGPT logins are reported to read each other's reasoning. The differential test has accounts that do not.
  const settings = { acceptForeignEncryptedContent: kind === "codex" };
  const accounts = accountsOn(
    mock,
    ["a", "b"].map((id) => ({ id, kind, mock: settings })),
    transport,
  );
  const gateway = await spawnGateway({ config: { accounts, ...config } });
  return { gateway, mock, a: mock.account("a"), b: mock.account("b") };
}
