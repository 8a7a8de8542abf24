import { Flow, DEFAULT_LIMITS as limits, TurnEvent, DEFAULT_TIMEOUTS as timeouts, UPLOADED } from "@turnpike/core";
import { transportContract } from "@turnpike/testkit";
import { sendOverSse } from "@turnpike/transport-sse";
import { SocketCache, sendOverWebSocket } from "@turnpike/transport-ws";
import { catchError, endWith, filter, map, mergeAll, retry, share, throwError, toArray } from "rxjs";
import { Agent } from "undici";
import { describe, expect, it } from "vitest";

function overSse() {
  const agent = new Agent();
  return { transport: sendOverSse({ dispatcherFor: () => agent, limits }), close: () => agent.destroy() };
}

function overWebSocket() {
  const sockets = new SocketCache();
  const transport = sendOverWebSocket({ sockets, agentFor: () => undefined, timeouts, limits });
  return { transport, close: () => sockets.close() };
}

describe.each([
  ["SSE", overSse],
  ["WebSocket", overWebSocket],
])("the %s transport", (_, create) => {
  for (const { name, run } of transportContract(create)) it(name, run);
});

const piped =
  (...operators) =>
  (send) =>
  (turn) =>
    send(turn).pipe(...operators);
const eager = (send) => (turn) => {
  send(turn).subscribe({ error: () => {} });
  return send(turn);
};
const unprepared = (send) => (turn) => send({ ...turn, account: { ...turn.account, prepare: (request) => request } });
const completed = TurnEvent.of({ type: "response.completed" });

describe("the transport contract", () => {
  it.each([
    ["sends at once", eager, "until it is subscribed to", "no one subscribed"],
    ["skips the account's rules", unprepared, "as the account prepares", "upstreamBody"],
    ["hides the upload's end", piped(filter(({ type }) => type !== UPLOADED)), "end of the upload", "uploaded"],
    ["buffers the stream", piped(toArray(), mergeAll()), "as it comes", "ahead of the terminal"],
    [
      "encodes events anew",
      piped(map((event) => TurnEvent.of({ type: event.type, ...event.toJSON() }))),
      "bytes",
      "1.0",
    ],
    ["ends twice", piped(endWith(completed)), "one terminal event", "response.completed"],
    ["makes up a success", piped(endWith(completed)), "makes up no", "response.completed"],
    ["never cancels", piped(share({ resetOnRefCountZero: false })), "cancels the upstream", "cancelled"],
    ["ignores the flow", (send) => (turn) => send({ ...turn, flow: new Flow() }), "paused", "while paused"],
    ["retries", piped(retry(1)), "break in mid-stream", "broken"],
    ["raises bare errors", piped(catchError(() => throwError(() => new Error("x")))), "refusals", "not a TurnFailure"],
  ])("fails a transport that %s", async (_, spoil, clause, complaint) => {
    const create = () => {
      const { transport, close } = overSse();
      return { transport: spoil(transport), close };
    };
    const timeoutMs = /uploaded|ahead|cancelled/.test(complaint) ? 2000 : undefined;
    const test = transportContract(create, { timeoutMs }).find(({ name }) => name.includes(clause));
    await expect(test.run()).rejects.toThrow(complaint);
  });
});
