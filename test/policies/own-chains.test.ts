import { once } from "node:events";
import { createServer } from "node:http";
import { catchError, from, tap } from "rxjs";
import * as turnpike from "turnpike";
import { connectClient, errors, faults, textOf, textResponse } from "turnpike/testkit";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { accountsOn, CLIENT_KEY, startGateway, startMock } from "../support/index.js";

const { compose, recoverFirstFrame, selectAccount, noReplayAfterOutput, completedGate, failOnSilence } = turnpike;
const owned = () => turnpike.ownStoredResponses(turnpike.memoryStores().owners);
const HI = { input: "my secret" };

/** Serves a chain. A caller's key is its client's id, and `rights` is what `authenticate` adds. */
async function serve(chain, { rights = {}, upstream = "sse" } = {}) {
  const mock = await startMock();
  const accounts = accountsOn(mock, ["a", "b"]).map((settings) => turnpike.createAccount(settings));
  const sockets = new turnpike.SocketCache();
  const transport = upstream === "sse" ? turnpike.sseTransport() : turnpike.webSocketTransport({ sockets });
  const handler = compose(...chain(new turnpike.AccountPool({ accounts }), accounts[0]))(transport);
  const endpoints = turnpike.createEndpoints({ handler, authenticate: ({ key }) => ({ id: key, ...rights }) });
  const server = createServer(endpoints.handleRequest).on("upgrade", endpoints.handleUpgrade);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const connect = async (key, via = "sse") => {
    const client = await connectClient({ url, key, via });
    onTestFinished(() => client.close());
    return client;
  };
  const retrieve = (key, id) => fetch(`${url}/responses/${id}`, { headers: { authorization: `Bearer ${key}` } });
  return { mock, url, connect, retrieve };
}

const core = (pool) => [recoverFirstFrame(), selectAccount(pool), turnpike.attempt()];
const CHAINS = {
  "ownership without history": (pool) => [turnpike.deadline(), owned(), ...core(pool)],
  "history without ownership": (pool) => [turnpike.expandHistory(), ...core(pool)],
  "history outside ownership": (pool) => [turnpike.expandHistory(), owned(), ...core(pool)],
  "ownership inside recovery": (pool) => [recoverFirstFrame(), owned(), selectAccount(pool), turnpike.attempt()],
  "neither of the two": core,
  "an account that is picked by hand": (_, account) => [(next) => (turn) => next({ ...turn, account })],
};

describe.each(Object.entries(CHAINS))("a chain with %s", (_, chain) => {
  it("lets a client follow and fetch its own stored response, and no other client", async () => {
    const { mock, connect, retrieve } = await serve(chain);
    const { responseId } = await (await connect("alice")).turn(HI);
    const followUp = { input: "What did I say?", previous_response_id: responseId };

    expect((await (await connect("bob")).turn(followUp)).error.code).toBe("previous_response_not_found");
    expect([(await retrieve("bob", responseId)).status, mock.requests.length]).toEqual([404, 1]);
    expect((await retrieve("alice", responseId)).status).toBe(200);
    await (await connect("alice")).turn(followUp);
    expect(textOf(mock.requests[1].context[0])).toBe("my secret");
  });

  it("does not name a stored response that it never saw to the upstream", async () => {
    const { mock, connect } = await serve(chain);
    const { baseUrl, apiKey } = mock.account("a");
    const { responseId } = await (await connectClient({ url: baseUrl, key: apiKey, via: "sse" })).turn(HI);
    const { error } = await (await connect("bob")).turn({ input: "?", previous_response_id: responseId });
    expect([error.code, mock.requests.length]).toEqual(["previous_response_not_found", 1]);
  });

  it("follows an unstored response on the client's own socket", async () => {
    const { mock, connect } = await serve(chain, { upstream: "websocket" });
    const alice = await connect("alice", "websocket");
    const { responseId } = await alice.turn({ ...HI, store: false });
    const followUp = { input: "more", store: false, previous_response_id: responseId };
    expect((await (await connect("bob", "websocket")).turn(followUp)).error.code).toBe("previous_response_not_found");
    await alice.turn(followUp);
    expect(textOf(mock.requests[1].context[0])).toBe("my secret");
  });
});

function replayFirstAnswer() {
  const kept = [];
  return (next) => (turn) => {
    if (turn.call.kind !== "create") return next(turn);
    return kept.length > 0 ? from(kept) : next(turn).pipe(tap((event) => kept.push(event)));
  };
}

it("does not give a replayed response to the new client in a chain without attempt()", async () => {
  const { connect, retrieve } = await serve((pool) => [owned(), selectAccount(pool), replayFirstAnswer()]);
  const { responseId } = await (await connect("alice")).turn(HI);
  await (await connect("bob")).turn(HI);
  expect((await retrieve("bob", responseId)).status).toBe(404);
});

it.each([0, 1, 2])("leaves a response with its owner when a cache at place %i replays it", async (place) => {
  const cache = replayFirstAnswer();
  const { connect, retrieve } = await serve((pool) => [owned(), ...core(pool).toSpliced(place, 0, cache)]);
  const { responseId } = await (await connect("alice")).turn(HI);
  await (await connect("bob")).turn(HI);
  expect((await retrieve("bob", responseId)).status).toBe(404);
  expect((await retrieve("alice", responseId)).status).toBe(200);
});

it("shows no second response after output in a chain of one's own", async () => {
  const sorry = (next) => (turn) => next(turn).pipe(catchError(() => from(textResponse("Sorry."))));
  const { mock, connect } = await serve((pool) => [sorry, ...core(pool)]);
  mock.account("a").once(faults.error(errors.overloaded(), { after: "firstDelta", as: "failed" }));
  const { text, error } = await (await connect("alice")).turn(HI);
  expect([text, error.code]).toEqual(["Hello ", "server_error"]);
});

it("does not ask the upstream for the account's usage in a chain without admit", async () => {
  const { url } = await serve(core);
  const reply = await fetch(`${url}/usage`, { headers: { authorization: "Bearer alice" } });
  expect([reply.status, (await reply.json()).error.message]).toEqual([404, "This gateway counts no usage."]);
});

describe("a client's rights in a chain of one's own", () => {
  const cache = () => () => from(textResponse("cached"));
  const admit = () => turnpike.admit({ counters: turnpike.memoryStores().counters });

  it.each([
    ["without admit", core],
    ["with a cache in front of admit", (pool) => [cache, admit(), ...core(pool)]],
    ["with admit first", (pool) => [admit(), ...core(pool)]],
  ])("hold on an open socket %s", async (_, chain) => {
    const expiresAt = Date.now() + 3_600_000;
    const { connect } = await serve(chain, { rights: { models: ["small"], expiresAt } });
    const client = await connect("alice", "websocket");
    expect((await client.turn({ ...HI, model: "small" })).status).toBe(200);
    expect((await client.turn({ ...HI, model: "large" })).error.code).toBe("model_not_allowed");
    vi.useFakeTimers({ toFake: ["Date"], now: expiresAt });
    onTestFinished(() => void vi.useRealTimers());
    expect((await client.turn({ ...HI, model: "small" })).status).toBe(401);
  });

  it("end with the key in a gateway's own pipeline, and the refusal has its row", async () => {
    const pipeline = ({ state, transports }) => compose(...core(state.pool))(transports.sse);
    const { connect, reload, summary } = await startGateway({ pipeline });
    const client = await connect({ key: CLIENT_KEY });
    expect((await client.turn(HI)).status).toBe(200);
    reload({ clients: [{ id: "other", key: "tp-key-of-the-other-client" }] });
    expect((await client.turn(HI)).status).toBe(401);
    expect((await summary()).failure.code).toBe("invalid_api_key");
  });
});

describe("the order of a chain", () => {
  it.each([
    ["the gate outside the commit", (pool) => [selectAccount(pool), completedGate(), noReplayAfterOutput()]],
    ["the gate outside selection", (pool) => [completedGate(), selectAccount(pool), noReplayAfterOutput()]],
    ["no gate", (pool) => [selectAccount(pool), noReplayAfterOutput()]],
    ["neither gate nor commit", (pool) => [selectAccount(pool)]],
  ])("keeps failover with %s", async (_, inner) => {
    const { mock, connect } = await serve((pool) => [recoverFirstFrame(), ...inner(pool)]);
    mock.account("a").once(faults.error(errors.overloaded(), { after: "preamble", as: "failed" }));
    expect((await (await connect("alice")).turn(HI)).text).toBe("Hello from b.");
  });

  it("is checked through fallBackToSse", () => {
    const leg = turnpike.attempt()(turnpike.sseTransport());
    expect(() => failOnSilence()(turnpike.fallBackToSse(leg, leg))).toThrow("List it after noReplayAfterOutput()");
  });

  const pool = new turnpike.AccountPool({ accounts: [] });
  const mine = (next) => (turn) => next(turn);
  it.each([
    [
      [failOnSilence(), mine, recoverFirstFrame(), selectAccount(pool)],
      "failOnSilence() is outside recoverFirstFrame()",
    ],
    [[selectAccount(pool), failOnSilence(), noReplayAfterOutput()], "List it after noReplayAfterOutput()"],
    [[noReplayAfterOutput(), compose(mine, selectAccount(pool))], "noReplayAfterOutput() is outside selectAccount()"],
    [[selectAccount(pool), recoverFirstFrame()], "selectAccount() is outside recoverFirstFrame()"],
    [[noReplayAfterOutput(), turnpike.attempt()], "noReplayAfterOutput() twice"],
    [[selectAccount(pool), owned()], "selectAccount() is outside ownStoredResponses()"],
    [[turnpike.repair(), selectAccount(pool)], "repair() is outside selectAccount()"],
  ])("is refused as it is built where an operator could not work (%#)", (policies, message) => {
    expect(() => compose(...policies)(turnpike.sseTransport())).toThrow(message);
  });
});
