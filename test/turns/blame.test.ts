import { randomUUID } from "node:crypto";
import { refusal } from "@turnpike/core";
import { errors, faults, PAIRS } from "@turnpike/testkit";
import { throwError } from "rxjs";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { accountsOf, PAIR_TITLE } from "../support/pairs.js";

const CODEX = { originator: "codex_exec" };
const EMPTY = { type: "response.completed", response: { output: [], usage: null } };

async function twoAccounts(pair) {
  const test = await startGateway({ pair, accounts: ["a", "b"] });
  // Each turn is a session of its own, so that only a cooldown would keep it from `a`.
  const turn = async (body = {}) => (await test.connect()).turn({ input: randomUUID(), ...body });
  return { ...test, turn, sends: () => accountsOf(test.mock.requests) };
}

describe.each(PAIRS)(PAIR_TITLE, (pair) => {
  it.each([
    { status: 424, type: "external_connector_error", code: "http_error", param: "tools" },
    { status: 400, code: "model_not_found", param: "tools[0].model" },
    { status: 409, code: "conversation_locked" },
    { status: 404, type: "not_found_error" },
  ])("passes on an unknown $status from one send, and cools no account", async (error) => {
    const { a, turn, sends } = await twoAccounts(pair);
    a.once(faults.error({ ...error, message: "It is the request." }));
    const { status, ...expected } = error;
    expect(await turn()).toMatchObject({ status, error: { ...expected, message: "It is the request." } });
    expect([(await turn()).text, sends()]).toEqual(["Hello from a.", ["a", "a"]]);
  });

  it.each(["status", "failed"])("keeps every field of a client's error, less the account's ids (%s)", async (as) => {
    const { a, turn } = await twoAccounts(pair);
    const kept = { content_filters: [{ blocked: true }], misalignment: { category: "x" } };
    const fields = { ...kept, organization: "Acme", innererror: { note: "key sk-proj-ab***cd", code: "Policy" } };
    const message = "No key_name in org-Ab12Cd, project proj_Zz9.";
    a.once(faults.error({ status: 400, code: "content_filter", message, fields }, { as }));
    const result = await turn();
    expect(result.error).toMatchObject({ ...kept, innererror: { code: "Policy" } });
    expect(result.error.message).toBe("No key_name in [redacted], project [redacted].");
    expect(JSON.stringify(result)).not.toMatch(/Acme|sk-proj|Ab12Cd|Zz9/);
  });

  it.each([
    { status: 404, type: "not_found_error", message: "model 'x' not found" },
    { status: 404, type: "NotFoundError", message: "The model `x` does not exist." },
    { status: 400, message: "400: {'error': '/responses: Invalid model name passed in model=x.'}" },
    { status: 404, code: "DeploymentNotFound" },
  ])("asks each account once for a model that none has: $message", async (error) => {
    const { a, b, turn, sends } = await twoAccounts(pair);
    for (const account of [a, b]) account.always(faults.error(error));
    expect(await turn()).toMatchObject({ status: 400, error: { code: "model_not_found" } });
    expect(sends()).toEqual(["a", "b"]);
  });

  it("skips JSON without a type, and takes other garbage for a broken stream", async () => {
    const { a, turn } = await twoAccounts(pair);
    a.once(faults.events([{ object: "chat.completion.chunk", choices: [], error: null }, "[]"]));
    expect((await turn()).text).toBe("Hello from a.");
    a.always(faults.events(['{"object":']));
    expect((await turn()).text).toBe("Hello from b.");
  });

  it.each([
    { status: 400, code: "billing_hard_limit_reached" },
    { status: 429, code: "organization_usage_limit_exceeded" },
  ])("takes $code for an account out of credit", async (error) => {
    const { a, turn, summary } = await twoAccounts(pair);
    a.always(faults.error({ ...error, message: "Acme has no credit." }));
    expect((await turn()).text).toBe("Hello from b.");
    expect((await summary()).attempts[0].failure.reason).toBe("no_credit");
  });

  it("observes a retry-after inside a failed response", async () => {
    const { a, connect } = await startGateway({ pair });
    const fields = { headers: { "Retry-After": "40" } };
    a.always(faults.error({ status: 429, code: "rate_limit_exceeded", fields }, { as: "failed" }));
    const { headers } = await (await connect()).turn({ input: "hi" });
    expect([Number(headers["retry-after"]) > 30, a.requests.length]).toEqual([true, 1]);
  });

  it("tells only its sender that a request is larger than every limit", async () => {
    const { a, b, turn, sends } = await twoAccounts(pair);
    for (const account of [a, b]) account.once(faults.error(errors.requestTooLarge()));
    const { status, error } = await turn();
    expect([status, error.code, sends()]).toEqual([400, "request_too_large", ["a", "b"]]);
    expect(error.message).toContain("organization [redacted] on tokens per min (TPM): Limit 200000, Requested 208334");
    expect((await turn()).text).toBe("Hello from a.");
  });

  it("passes on the 429 of a flex tier without capacity, and still serves other tiers", async () => {
    const { a, b, turn, sends } = await twoAccounts(pair);
    for (const account of [a, b]) account.once(faults.error({ status: 429, code: "resource_unavailable" }));
    expect(await turn({ service_tier: "flex" })).toMatchObject({
      status: 429,
      error: { code: "resource_unavailable" },
    });
    expect([(await turn()).text, sends()]).toEqual(["Hello from a.", ["a", "b", "a"]]);
  });

  it("asks one other account after an empty response, and cools none", async () => {
    const { a, turn, sends } = await twoAccounts(pair);
    a.once([faults.events([EMPTY], "preamble"), faults.close("preamble")]);
    expect([(await turn()).text, (await turn()).text, sends()]).toEqual([
      "Hello from b.",
      "Hello from a.",
      ["a", "b", "a"],
    ]);
  });

  it.each([
    [["a"], ["a"]],
    [
      ["a", "b", "c"],
      ["a", "b"],
    ],
  ])("delivers an empty response in the end, with accounts %j", async (accounts, asked) => {
    const { mock, connect } = await startGateway({ pair, accounts });
    for (const id of accounts) mock.account(id).always([faults.events([EMPTY], "preamble"), faults.close("preamble")]);
    expect((await (await connect()).turn({ input: "hi" })).terminal).toMatchObject(EMPTY);
    expect(accountsOf(mock.requests)).toEqual(asked);
  });

  it("delivers an empty response though the other account fails", async () => {
    const { a, b, turn } = await twoAccounts(pair);
    a.always([faults.events([EMPTY], "preamble"), faults.close("preamble")]);
    b.always(faults.error(errors.insufficientQuota()));
    expect((await turn()).terminal).toMatchObject(EMPTY);
  });

  it("sends Codex a 403 as a 400, and other clients the 403", async () => {
    const refuse = () => () => throwError(() => refusal(403, "not_today", "Not today."));
    const { connect } = await startGateway({ pair, policies: [refuse] });
    const error = { code: "not_today", message: "Not today." };
    expect(await (await connect({ headers: CODEX })).turn({ input: "hi" })).toMatchObject({ status: 400, error });
    expect(await (await connect()).turn({ input: "hi" })).toMatchObject({ status: 403, error });
  });

  it("blames the gateway for a policy's 500, keeps its code, and logs it", async () => {
    const refuse = () => () => throwError(() => refusal(500, "ledger_down", "The ledger is down."));
    const { connect, summary, logs } = await startGateway({ pair, accountPolicies: [refuse] });
    expect(await (await connect()).turn({ input: "hi" })).toMatchObject({
      status: 500,
      error: { code: "ledger_down" },
    });
    expect((await summary()).failure.blame).toBe("gateway");
    expect(logs).toContainEqual(expect.objectContaining({ level: "error", msg: "The ledger is down." }));
  });
});

describe.each(PAIRS.filter(({ upstream }) => upstream === "sse"))(`a web server's own page: ${PAIR_TITLE}`, (pair) => {
  it.each([400, 403, 413, 431])("with %i moves the turn, and cools no account", async (status) => {
    const { a, turn } = await twoAccounts(pair);
    a.once(faults.error({ status, body: "<html>nginx</html>" }));
    expect([(await turn()).text, (await turn()).text]).toEqual(["Hello from b.", "Hello from a."]);
  });

  it("in JSON moves the turn too", async () => {
    const { a, turn } = await twoAccounts(pair);
    a.once(faults.error({ status: 413, body: '{"message":"Request size limit exceeded"}' }));
    expect((await turn()).text).toBe("Hello from b.");
  });

  it("keeps its 413 when no route takes the request", async () => {
    const { a, b, turn, sends } = await twoAccounts(pair);
    for (const account of [a, b]) account.always(faults.error({ status: 413, body: "<html>nginx</html>" }));
    expect([(await turn()).status, sends()]).toEqual([413, ["a", "b"]]);
  });
});

it("passes on the 404 of an upstream that cannot fetch a response, and cools no account", async () => {
  const { a, turn, fetch } = await twoAccounts({ client: "sse", upstream: "sse" });
  const { responseId } = await turn({ store: true });
  a.always(faults.onCall("fetch", faults.error({ status: 404, body: "404 page not found" })));
  expect([(await fetch(`/v1/responses/${responseId}`)).status, (await turn()).text]).toEqual([404, "Hello from a."]);
});

it("fails only the call for which a key lacks the scope", async () => {
  const { a, turn, fetch } = await twoAccounts({ client: "sse", upstream: "sse" });
  const { responseId } = await turn({ store: true });
  const message = "You have insufficient permissions for this operation. Missing scopes: api.responses.read.";
  a.always(faults.onCall("fetch", faults.error({ status: 401, message })));
  const reply = await fetch(`/v1/responses/${responseId}`);
  expect([reply.status, reply.headers.get("x-should-retry")]).toEqual([502, "false"]);
  expect((await reply.json()).error.message).toContain("lacks the scope");
  expect((await turn()).text).toBe("Hello from a.");
});
