// A gateway of your own that takes WebSocket and HTTP clients, and reaches its accounts over both.
import { createServer, type Server } from "node:http";
import * as turnpike from "turnpike";

export function bothTransports(
  accounts: readonly turnpike.AccountSettings[],
  authenticate: turnpike.Authenticate,
): Server {
  const pool = new turnpike.AccountPool({ accounts: accounts.map((settings) => turnpike.createAccount(settings)) });
  const { owners } = turnpike.memoryStores();

  const overSocket = turnpike.compose(
    turnpike.replaceStaleSocket(),
    turnpike.negotiateDeflate(),
    turnpike.attempt({ pool, passedOn: true }),
  )(turnpike.webSocketTransport());

  const overHttp = turnpike.compose(
    turnpike.answerPrewarmLocally(),
    turnpike.replaceStaleSocket(),
    turnpike.attempt({ pool }),
  )(turnpike.sseTransport());

  const handler = turnpike.compose(
    turnpike.deadline(),
    turnpike.ownStoredResponses(owners),
    turnpike.expandHistory({ owners }),
    turnpike.recoverFirstFrame(),
    turnpike.selectAccount(pool),
    turnpike.repair(),
  )(turnpike.fallBackToSse(overSocket, overHttp));

  const endpoints = turnpike.createEndpoints({ handler, authenticate });
  return createServer(endpoints.handleRequest).on("upgrade", endpoints.handleUpgrade);
}
