// A gateway of your own from the operators: failover across accounts over HTTP.
import { createServer, type Server } from "node:http";
import * as turnpike from "turnpike";

/** `authenticate` returns the caller, or throws a `refusal`. */
export function customGateway(
  accounts: readonly turnpike.AccountSettings[],
  authenticate: turnpike.Authenticate,
): Server {
  const pool = new turnpike.AccountPool({ accounts: accounts.map((settings) => turnpike.createAccount(settings)) });

  const handler = turnpike.compose(
    turnpike.deadline(),
    turnpike.ownStoredResponses(turnpike.memoryStores().owners),
    turnpike.recoverFirstFrame(),
    turnpike.selectAccount(pool),
    turnpike.attempt({ pool }),
  )(turnpike.sseTransport());

  return createServer(turnpike.createEndpoints({ handler, authenticate }).handleRequest);
}
