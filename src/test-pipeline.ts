import { type Handler, hasInput, type RoutedTurn, TurnEvent, type TurnSummary, upstreamBody } from "@turnpike/core";
import { createGateway, type Gateway, type GatewayOptions } from "@turnpike/server";
import { defer, Subject, startWith, takeUntil } from "rxjs";

type AccountOptions = GatewayOptions["accounts"][number];

/** Any option of `createGateway`, such as `policies`, `accountPolicies`, `models`, `prices` or `limits`. */
export interface TestPipelineOptions extends Omit<GatewayOptions, "accounts" | "transports"> {
  /** Stands in for both transports, as `fakeUpstream(...).handler` does. */
  readonly upstream: Handler<RoutedTurn>;
  /** Ids, or ids with settings, preferred in this order. Default: `["a", "b"]`. */
  readonly accounts?: readonly (string | Pick<AccountOptions, "id" | "priority" | "models" | "maxConcurrent">)[];
}

export interface TestPipeline extends Pick<Gateway, "handler" | "fetch" | "pool"> {
  /** One for each turn and fork that has ended, as observers and the usage store get it. */
  readonly summaries: readonly TurnSummary[];
  /** Cancels the turns that are still running, and awaits the option `close`. */
  close(): Promise<void>;
}

/**
 * The gateway's real pipeline, with its failover, limits, history and billing, over a fake upstream. It opens no
 * connection and no file, and works under `withVirtualTime`.
 *
 * @example
 * const pipeline = testPipeline({ upstream: fakeUpstream(textResponse("Hello.")).handler, policies: [myPolicy] });
 * const events = await collect(pipeline.handler(turnFor()));
 */
export function testPipeline(options: TestPipelineOptions): TestPipeline {
  const { upstream, accounts = ["a", "b"], observers = [], ...others } = options;
  const summaries: TurnSummary[] = [];
  const gateway = createGateway({
    log: { level: "silent" },
    env: {},
    ...others,
    accounts: accounts.map((account, priority) => ({
      kind: "openai",
      apiKey: "sk-test",
      baseUrl: "http://upstream.invalid/v1",
      priority,
      ...(typeof account === "string" ? { id: account } : account),
    })),
    transports: { websocket: asTransport("websocket", upstream), sse: asTransport("sse", upstream) },
    observers: [...observers, { ended: (summary) => void summaries.push(summary) }],
  });
  const closing = new Subject<void>();
  return {
    handler: (turn) => gateway.handler(turn).pipe(takeUntil(closing)),
    fetch: gateway.fetch,
    pool: gateway.pool,
    summaries,
    close: () => {
      closing.next();
      return gateway.close({ drainMs: 0 });
    },
  };
}

/** Building the body is what checks a follow-up's parent, and what marks an attempt as sent for its bill. */
function asTransport(transport: "websocket" | "sse", upstream: Handler<RoutedTurn>): Handler<RoutedTurn> {
  return (turn) =>
    defer(() => {
      turn.record.note({ transport });
      if (hasInput(turn.call)) upstreamBody(turn, transport);
      return upstream(turn).pipe(startWith(TurnEvent.uploaded));
    });
}
