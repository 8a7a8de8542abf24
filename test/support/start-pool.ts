import type { AccountStatus } from "@turnpike/core";
import type { Json, TurnResult } from "@turnpike/testkit";
import { accountsOf } from "./pairs.js";
import { type StartOptions, startGateway, type TestGateway } from "./start-gateway.js";

export interface TestPool extends TestGateway {
  /** One turn on a new connection, in a new session unless it is given one. */
  ask(body?: Json, session?: string): Promise<TurnResult>;
  /** The ids of the accounts that got each request, joined. */
  order(): string;
  status(): readonly AccountStatus[];
}

/** `startGateway` with the accounts `a` and `b`, for tests of where turns go. */
export async function startPool(options: StartOptions): Promise<TestPool> {
  const started = await startGateway({ accounts: ["a", "b"], ...options });
  let sessions = 0;
  return {
    ...started,
    async ask(body = {}, session = `session ${sessions++}`) {
      const client = await started.connect({ headers: { "session-id": session } });
      return client.turn({ input: "hi", store: false, ...body });
    },
    order: () => accountsOf(started.mock.requests).join(""),
    status: () => started.gateway.pool.status(),
  };
}
