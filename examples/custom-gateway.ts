// A gateway of your own from the operators: failover across accounts over HTTP, and nothing that you did not list.
import { createServer, type Server } from "node:http";
import * as turnpike from "turnpike";

const { DEFAULT_LIMITS: limits, DEFAULT_TIMEOUTS: timeouts } = turnpike;

/** `authenticate` returns the caller, or throws a `TurnFailure`. */
export function customGateway(
  settings: readonly turnpike.AccountSettings[],
  authenticate: (request: { headers: { authorization?: string } }) => turnpike.Client,
): Server {
  const network = turnpike.createNetwork({ connectTimeoutMs: timeouts.connectMs });
  const { locks, owners } = turnpike.memoryStores();
  const context = { network, locks, logger: console, env: {} };
  const pool = new turnpike.AccountPool({ accounts: settings.map((each) => turnpike.createAccount(each, context)) });

  const handler = turnpike.compose(
    turnpike.deadline(),
    turnpike.ownStoredResponses(owners),
    turnpike.recoverFirstFrame(),
    turnpike.selectAccount(pool),
    turnpike.noReplayAfterOutput(),
    turnpike.completedGate(),
    turnpike.failOnSilence(),
  )(turnpike.sseTransport({ dispatcherFor: network.dispatcherFor, limits }));

  const fixed = { timeouts, limits, origins: [] };
  const endpoints = turnpike.createEndpoints({ handler, authenticate, settings: () => fixed, logger: console });
  return createServer(endpoints.handleRequest).on("close", network.close);
}
