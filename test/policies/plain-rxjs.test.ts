import {
  catchError,
  concat,
  defer,
  from,
  ignoreElements,
  map,
  merge,
  race,
  retry,
  switchMap,
  takeWhile,
  tap,
  timeout,
  timer,
} from "rxjs";
import { forkTurn, fromOperator, narrowAccounts, TurnEvent, TurnFailure } from "turnpike";
import {
  errors,
  fakeUpstream,
  faults,
  PAIRS,
  testPipeline,
  textOf,
  textResponse,
  turnFor,
  userMessage,
  waitFor,
  watch,
  withVirtualTime,
} from "turnpike/testkit";
import { describe, expect, it } from "vitest";
import { CLIENT_KEY, startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";

const OTHER_KEY = "tp-key-of-the-other-client";
const TWO_CLIENTS = [
  { id: "test", key: CLIENT_KEY },
  { id: "other", key: OTHER_KEY },
];
const prices = { large: { input: 1e6, output: 1e6 }, small: { input: 1000, output: 1000 } };
const mock = { respond: ({ body }) => ({ text: `From ${body.model}.`, usage: { input: 10, output: 5 } }) };
const LARGE = { model: "large", input: "hi" };
const isLarge = ({ body }) => body.model === "large";
const isNotChunk = ({ type }) => type !== "response.output_text.delta";
const small = (turn) => ({ ...turn, request: turn.request.with({ model: "small" }) });
const onCreate = (send) => (next) => (turn) => (turn.call.kind === "create" ? send(next, turn) : next(turn));
const orSmall = onCreate((next, turn) => next(turn).pipe(catchError(() => next(small(turn)))));

describe.each(PAIRS)(`plain RxJS, ${PAIR_TITLE}`, (pair) => {
  const start = (policy, more) =>
    startGateway({ pair, mock, prices, accounts: ["a", "b"], policies: [policy], ...more });

  it("gives a request that catchError has changed sends of its own", async () => {
    const { a, b, connect, summary } = await start(orSmall, { limits: { maxSends: 2 } });
    for (const account of [a, b]) account.always(faults.error(errors.overloaded()), isLarge);
    expect((await (await connect()).turn(LARGE)).text).toBe("From small.");
    const { askedModel, model, cost, attempts } = await summary();
    expect([askedModel, model, cost]).toEqual(["large", "small", 0.015]);
    expect(attempts.map((attempt) => attempt.model)).toEqual(["large", "large", "small"]);
  });

  it.each([
    { code: "invalid_value" },
    { code: "unknown_parameter", param: "bogus", message: "Unknown parameter: 'bogus'." },
  ])("sends a request that gets $code once under retry()", async (refusal) => {
    const { a, mock, connect } = await start(onCreate((next, turn) => defer(() => next(small(turn))).pipe(retry())));
    a.always(faults.error({ status: 400, ...refusal }));
    const { error } = await (await connect()).turn(LARGE);
    expect([error.code, mock.requests.length]).toEqual([refusal.code, 1]);
  });

  it.each([
    ["a ready answer", () => from(textResponse("Sorry.")), 0],
    ["a fork", (next, turn) => next(forkTurn(turn)), 1],
  ])("shows no second response when catchError gives %s after output", async (_, instead, row) => {
    const { a, connect, summary } = await start(
      onCreate((next, turn) => next(turn).pipe(catchError(() => instead(next, turn)))),
    );
    a.once(faults.error(errors.overloaded(), { after: "firstDelta", as: "failed" }));
    const { text, error, events } = await (await connect()).turn(LARGE);
    expect([text, error.code]).toEqual(["From ", "server_error"]);
    expect(events.filter(({ type }) => type === "response.created")).toHaveLength(1);
    expect(await summary(row)).toMatchObject({ forkOf: undefined, outcome: "failed" });
  });

  it("refuses to merge a fork's response into one that has output", async () => {
    const { a, connect } = await start(
      onCreate((next, turn) => concat(next(turn).pipe(takeWhile(isNotChunk, true)), next(forkTurn(turn)))),
    );
    a.once(faults.stall("firstDelta"));
    const { text, error } = await (await connect()).turn(LARGE);
    expect([text, error.message]).toEqual(["From ", expect.stringContaining("began a second response")]);
  });

  it("makes a retry after a policy's own timeout go to another account", async () => {
    const policy = onCreate((next, turn) => {
      const timesOut = from(waitFor(() => a.requests[0])).pipe(switchMap(() => timer(60_000).pipe(timeout(1))));
      let tries = 0;
      return defer(() => (tries++ === 0 ? merge(next(turn), timesOut) : next(turn))).pipe(retry(1));
    });
    const { a, connect, mock } = await start(policy);
    a.once(faults.stall());
    expect((await (await connect()).turn(LARGE)).text).toBe("From large.");
    expect(accountsOf(mock.requests)).toEqual(["a", "b"]);
  });

  it("leaves a response with its owner when an account policy replays it", async () => {
    const kept = [];
    const cache = onCreate((next, turn) =>
      kept.length > 0 && turn.request.input.length === 1 ? from(kept) : next(turn).pipe(tap((e) => kept.push(e))),
    );
    const options = { policies: [], accountPolicies: [cache], clients: TWO_CLIENTS };
    const { connect, summary, mock, fetch } = await start(undefined, options);
    const first = await (await connect()).turn(LARGE);
    const other = await connect({ key: OTHER_KEY });
    const replayed = await other.turn(LARGE);
    expect(replayed.responseId).not.toBe(first.responseId);
    expect((await summary(1)).cost).toBe(0);
    expect((await fetch(`/v1/responses/${first.responseId}`)).status).toBe(200);
    await other.turn({ ...LARGE, input: "more", previous_response_id: replayed.responseId });
    expect(mock.requests.at(-1).context.map(textOf)).toEqual(["hi", "From large.", "more"]);
  });

  it("charges an attempt that timeout() cancelled by estimate, at its own model's price", async () => {
    const policy = onCreate((next, turn) =>
      merge(next(turn), from(waitFor(() => a.requests[0])).pipe(switchMap(() => timer(60_000).pipe(timeout(1))))).pipe(
        catchError(() => next(small(turn))),
      ),
    );
    const { a, connect, summary } = await start(policy);
    a.once(faults.stall());
    expect((await (await connect()).turn(LARGE)).text).toBe("From small.");
    const { tokens, cost, estimated } = await summary();
    expect([estimated, tokens.output, tokens.input > 10]).toEqual([true, 5, true]);
    expect(cost).toBeCloseTo(0.015 + (tokens.input - 10));
  });

  it.each([
    ["race", (next, turn) => race(next(turn), next(turn))],
    ["merge", (next, turn) => merge(next(turn), next(small(turn)).pipe(ignoreElements()))],
    ["concat", (next, turn) => concat(next(small(turn)).pipe(ignoreElements()), next(turn))],
  ])("names forkTurn when %s sends one turn twice", async (_, send) => {
    const { connect } = await start(onCreate(send));
    const { error, text } = await (await connect()).turn(LARGE);
    expect([error.message, text]).toEqual([expect.stringContaining("next(forkTurn(turn))"), ""]);
  });

  it("keeps a forked mirror out of the real turn's failover and bill", async () => {
    const policy = onCreate((next, turn) => concat(next(small(forkTurn(turn))).pipe(ignoreElements()), next(turn)));
    const { a, connect, summary, mock } = await start(policy);
    a.always(faults.error(errors.overloaded()), isLarge);
    expect((await (await connect()).turn(LARGE)).text).toBe("From large.");
    const [fork, real] = [await summary(0), await summary(1)];
    expect(fork).toMatchObject({ forkOf: real.id, model: "small", cost: 0.015, clientId: "test" });
    expect(real).toMatchObject({ forkOf: undefined, model: "large", cost: 15, accountId: "b" });
    expect(accountsOf(mock.requests)).toEqual(["a", "a", "b"]);
  });

  it("lets a fork win a race, own its response and be billed once", async () => {
    const policy = onCreate((next, turn) =>
      race(next(turn), from(waitFor(() => a.requests[0])).pipe(switchMap(() => next(forkTurn(turn))))),
    );
    const { a, connect, summary, fetch } = await start(policy);
    a.once(faults.stall());
    const { responseId } = await (await connect()).turn(LARGE);
    expect(await summary(0)).toMatchObject({ forkOf: expect.any(String), estimated: false, cost: 15 });
    expect(await summary(1)).toMatchObject({ forkOf: undefined, estimated: true, tokens: { output: 0 } });
    expect((await fetch(`/v1/responses/${responseId}`)).status).toBe(200);
  });

  it.each([
    ["as they came", (event) => event],
    ["rebuilt from JSON", (event) => TurnEvent.of(event.toJSON())],
  ])("makes a replay of events %s free, and its id the new client's", async (_, copy) => {
    const kept = [];
    const cache = onCreate((next, turn) => {
      if (turn.request.previousResponseId) return next(turn);
      if (kept.length > 0) return from(kept).pipe(map(copy));
      return next(turn).pipe(
        tap((event) => kept.push(event)),
        map(copy),
      );
    });
    const { connect, summary, mock } = await start(cache, { clients: TWO_CLIENTS });
    const first = await (await connect()).turn(LARGE);
    const other = await connect({ key: OTHER_KEY });
    const replayed = await other.turn(LARGE);
    expect([replayed.text, mock.requests.length]).toEqual(["From large.", 1]);
    expect(first.responseId).toBe(mock.requests[0].responseId);
    expect(new Set(replayed.events.flatMap(({ response }) => response?.id ?? []))).toEqual(
      new Set([replayed.responseId]),
    );
    expect(replayed.responseId).not.toBe(first.responseId);
    expect([(await summary(0)).cost, await summary(1)]).toMatchObject([15, { cost: 0, accountId: undefined }]);

    await other.turn({ ...LARGE, input: "more", previous_response_id: replayed.responseId });
    expect(mock.requests[1].context.map(textOf)).toEqual(["hi", "From large.", "more"]);
  });
});

it("sends a turn at most four times maxSends, however often its request changes", async () => {
  let tries = 0;
  const policy = onCreate((next, turn) =>
    defer(() => next({ ...turn, request: turn.request.with({ input: `try ${tries++}` }) })).pipe(retry(100)),
  );
  const { a, connect } = await startGateway({ policies: [policy], limits: { maxSends: 1 } });
  a.always(faults.error(errors.overloaded()));
  expect((await (await connect()).turn(LARGE)).error.code).toBe("server_is_overloaded");
  expect(a.requests).toHaveLength(4);
});

it.each([
  ["a new fork each time", (next, turn) => defer(() => next(forkTurn(turn)))],
  ["one fork", (next, turn) => next(forkTurn(turn))],
])("stops retry() around %s, though the fork is refused before it is sent", async (_, send) => {
  let tries = 0;
  const policy = onCreate((next, turn) =>
    send(next, narrowAccounts(turn, [])).pipe(tap({ error: () => tries++ }), retry(1000)),
  );
  const { connect } = await startGateway({ policies: [policy] });
  expect((await (await connect()).turn(LARGE)).error.code).toBe("model_not_found");
  expect(tries).toBeLessThanOrEqual(32);
});

it("still moves to the account that has a file when an account policy retries", async () => {
  const { a, connect } = await startGateway({ accounts: ["a", "b"], accountPolicies: [fromOperator(retry(1))] });
  a.always(faults.error({ status: 400, message: "Files [file-1] were not found" }));
  expect((await (await connect()).turn(LARGE)).text).toBe("Hello from b.");
});

it("keeps a fork to the accounts that its turn was narrowed to", async () => {
  const policy = onCreate((next, turn) => next(forkTurn(narrowAccounts(turn, ["b"]))));
  const { connect } = await startGateway({ accounts: ["a", "b"], policies: [policy] });
  expect((await (await connect()).turn(LARGE)).text).toBe("Hello from b.");
});

it("bills a steered successor for the fallback that it runs on", async () => {
  const { a, connect, summary } = await startGateway({
    mock,
    prices,
    models: [{ match: "large", fallback: ["small"] }],
  });
  a.always(faults.error(errors.overloaded()), isLarge);
  a.once(faults.stall("firstDelta"), (request) => !isLarge(request));
  const client = await connect();
  const { response } = await client.start(LARGE).next("response.created");
  client.send({ type: "response.steer", previous_response_id: response.id, input: [userMessage("More.")] });
  expect(await summary(1)).toMatchObject({ outcome: "completed", askedModel: "large", model: "small" });
});

describe("under a budget in money", () => {
  const clients = [{ id: "test", key: CLIENT_KEY, budgets: [{ per: "day", cost: 1000 }] }];

  it("refuses a policy's fallback to a model without a price", async () => {
    const options = { mock, clients, prices: { large: prices.large }, limits: { maxSends: 1 } };
    const { a, connect } = await startGateway({ ...options, policies: [orSmall] });
    a.always(faults.error(errors.overloaded()), isLarge);
    expect((await (await connect()).turn(LARGE)).error.code).toBe("model_not_priced");
    expect(a.requests.every(isLarge)).toBe(true);
  });

  it("prices an alias by its model, and skips a fallback without a price", async () => {
    const models = [{ match: "best-*", use: "large", fallback: ["unpriced", "small"] }];
    const { a, connect, summary } = await startGateway({ mock, clients, prices, models, limits: { maxSends: 1 } });
    a.always(faults.error(errors.overloaded()), isLarge);
    const { terminal } = await (await connect()).turn({ model: "best-one", input: "hi" });
    expect(a.requests.map(({ body }) => body.model)).toEqual(["large", "small"]);
    expect([terminal.response.model, await summary()]).toMatchObject([
      "small",
      { askedModel: "best-one", cost: 0.015 },
    ]);
  });

  it("names an alias's model when no account has it", async () => {
    const { a, connect } = await startGateway({ accounts: ["a"], models: [{ match: "best", use: "gone" }] });
    a.always(faults.error({ status: 404, code: "model_not_found" }));
    const { error } = await (await connect()).turn({ model: "best", input: "hi" });
    expect(error).toMatchObject({ code: "model_not_found", message: expect.stringContaining('the model "gone"') });
  });
});

it.each([
  ["catchError, with one account", { policies: [orSmall], accounts: ["a"] }],
  ["catchError, with two accounts", { policies: [orSmall] }],
  ["the config's models", { models: [{ match: "large", fallback: ["small"] }] }],
])("falls back from an overloaded model within two seconds by %s", (_, options) =>
  withVirtualTime(async (time) => {
    const busy = new TurnFailure({ blame: "upstream", phase: "response", reason: "overloaded", message: "Busy." });
    const upstream = fakeUpstream(({ request }) => (request.model === "large" ? busy : textResponse("Hello.")));
    const pipeline = testPipeline({ upstream: upstream.handler, ...options });
    watch(pipeline.handler(turnFor(LARGE)));
    await time.advance(2000);
    expect(pipeline.summaries).toMatchObject([{ outcome: "completed", model: "small" }]);
    await pipeline.close();
  }),
);
