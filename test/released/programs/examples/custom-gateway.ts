// A gateway of your own from the operators: failover across accounts over HTTP, and nothing that you did not list.
import { createServer, type Server } from "node:http";
import * as turnpike from "turnpike";

/** `authenticate` returns the caller, or throws a `refusal`. */
export function customGateway(
  accounts: readonly turnpike.AccountSettings[],
  authenticate: turnpike.EndpointOptions["authenticate"],
): Server {
  const pool = new turnpike.AccountPool({ accounts: accounts.map((settings) => turnpike.createAccount(settings)) });

  const handler = turnpike.compose(
    turnpike.deadline(),
    turnpike.ownStoredResponses(turnpike.memoryStores().owners),
    turnpike.recoverFirstFrame(),
    turnpike.selectAccount(pool),
    turnpike.noReplayAfterOutput(),
    turnpike.completedGate(),
    turnpike.failOnSilence(),
  )(turnpike.sseTransport());

  return createServer(turnpike.createEndpoints({ handler, authenticate }).handleRequest);
}
