import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TurnSummary } from "@turnpike/core";
import { createGateway, type Gateway, type GatewayOptions } from "@turnpike/server";
import { type MockAccount, type MockUpstream, type MockUpstreamOptions, type Via, waitFor } from "@turnpike/testkit";
import { onTestFinished } from "vitest";
import { ADMIN_KEY, accessTo, CLIENT_KEY, type GatewayAccess } from "./gateway-access.js";
import { accountsOn, startMock, type TestAccount } from "./mock-pool.js";

/** Any option of `createGateway`, with accounts in short. */
export interface TestOptions extends Omit<GatewayOptions, "accounts"> {
  /** Preferred in this order. Default: `["a"]`. */
  accounts?: readonly TestAccount[];
}

export interface StartOptions extends TestOptions {
  /** How `connect` connects, and every account's `transport`. Default: a WebSocket client, and `auto`. */
  pair?: { client: Via; upstream: string };
  /** Settings for a new mock, or a running one to share. */
  mock?: MockUpstreamOptions | MockUpstream;
}

export interface TestGateway extends GatewayAccess {
  readonly gateway: Gateway;
  readonly mock: MockUpstream;
  /** The mock's side of the accounts with these ids. For another id, use `mock.account(id)`. */
  readonly a: MockAccount;
  readonly b: MockAccount;
  readonly c: MockAccount;
  /** Every turn that has ended. */
  readonly summaries: TurnSummary[];
  readonly logs: Record<string, unknown>[];
  /** Waits for the summary at this index: a client can see the end of a turn before observers do. */
  summary(index?: number): Promise<TurnSummary>;
  /** Reloads with the options of the start, and these in place of theirs. */
  reload(changes: TestOptions): ReturnType<Gateway["reload"]>;
  /** Drains and stops. The end of the test does that too, after closing its clients. */
  close(): Promise<void>;
}

/**
 * Runs `createGateway` on a free loopback port over the mock, with the client `test` and state in memory.
 *
 * @example
 * const { a, connect } = await startGateway({ accounts: ["a", "b"], pair });
 * a.once(faults.reset("preamble"));
 * const { text } = await (await connect()).turn({ input: "hi" });
 */
export async function startGateway({ pair, mock: given, ...initial }: StartOptions = {}): Promise<TestGateway> {
  const mock = given && "origin" in given ? given : await startMock(given);
  const summaries: TurnSummary[] = [];
  const logs: Record<string, unknown>[] = [];
  const log = (level: string) => (fields: object, msg: string) => void logs.push({ level, msg, ...fields });
  const logger = { info: log("info"), warn: log("warn"), error: log("error") };
  const complete = ({ accounts = ["a"], observers = [], ...options }: TestOptions): GatewayOptions => ({
    clients: options.authenticate ? undefined : [{ id: "test", key: CLIENT_KEY }],
    admin: { key: ADMIN_KEY },
    logger,
    // The machine's proxy settings must not reach a test.
    env: {},
    ...options,
    accounts: accountsOn(mock, accounts, pair?.upstream),
    observers: [...observers, { ended: (summary) => void summaries.push(summary) }],
  });

  const gateway = createGateway(complete(initial));
  const server = createServer({ requestTimeout: 0 }, gateway.handleRequest).on("upgrade", gateway.handleUpgrade);
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const close = async (drainMs?: number): Promise<void> => {
    await gateway.close({ drainMs });
    server.close().closeAllConnections();
  };
  onTestFinished(() => close(0));

  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    ...accessTo(origin, String(initial.clients?.[0]?.key ?? CLIENT_KEY), pair?.client ?? "websocket"),
    gateway,
    mock,
    a: mock.account("a"),
    b: mock.account("b"),
    c: mock.account("c"),
    summaries,
    logs,
    summary: (index = 0) => waitFor(() => summaries[index]),
    reload: (changes) => gateway.reload(complete({ ...initial, ...changes })),
    close: () => close(),
  };
}
