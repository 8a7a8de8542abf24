import type { Handler, RoutedTurn } from "@turnpike/core";
import { startMockUpstream } from "../mock/upstream.js";
import { CLAUSES } from "./clauses.js";
import { Rig } from "./rig.js";

export interface TransportUnderTest {
  readonly transport: Handler<RoutedTurn>;
  /** Frees its connections when the test is over. */
  close?(): unknown;
}

export interface ContractTest {
  readonly name: string;
  /** Rejects with what the transport did wrong. */
  run(): Promise<void>;
}

/**
 * The tests that a transport must pass, for any test runner. Each calls `create` and starts a mock upstream, to which
 * its turns' account points. `timeoutMs` (default: 15 s) bounds each wait, so give the runner longer than that.
 *
 * @example for (const { name, run } of transportContract(() => ({ transport: myTransport }))) it(name, run);
 */
export function transportContract(
  create: () => TransportUnderTest | Promise<TransportUnderTest>,
  { timeoutMs = 15_000 }: { readonly timeoutMs?: number } = {},
): ContractTest[] {
  return Object.entries(CLAUSES).map(([name, clause]) => ({
    name,
    run: async () => {
      const subject = await create();
      const rig = new Rig(subject.transport, await startMockUpstream(), timeoutMs);
      try {
        await clause(rig);
      } finally {
        rig.cancelAll();
        await rig.mock.close();
        await subject.close?.();
      }
    },
  }));
}
