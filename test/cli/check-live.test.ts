import { faults, textOf } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { accountsOn, runTurnpike, scratchDir, startMock, writeConfig } from "../support/index.js";

const numberIn = (items) => /number (\d+)/.exec(items.map(textOf).join())?.[1];
const isOpening = ({ context }) => textOf(context.at(-1)).includes("Call the tool");
/** A model that does as it is told, from the context that reaches it. */
const obedient = (request) =>
  isOpening(request)
    ? { reasoning: "A private thought.", toolCalls: [{ name: "ping" }] }
    : `The model says ${numberIn(request.context)}.`;
const account = (id, mock = {}, config = {}) => ({
  id,
  mock: { respond: obedient, models: ["small"], ...mock },
  ...config,
});

async function checkLive(mock, accounts, args = []) {
  const dir = scratchDir();
  writeConfig(dir, { accounts: accountsOn(mock, accounts) });
  const run = await runTurnpike(["check", "--json", "--live", ...args], { dir });
  const reports = JSON.parse(run.stdout).accounts;
  const byAccount = (isShown) =>
    Object.fromEntries(
      reports.map(({ id, findings }) => [id, findings.filter(isShown).map(({ step, result }) => `${step}: ${result}`)]),
    );
  return { ...run, steps: byAccount(() => true), notOk: byAccount(({ result }) => result !== "ok") };
}

const creates = (mock, id) => mock.requests.filter(({ kind, account }) => kind === "create" && account === id);

describe("check --live", () => {
  it("runs a tool call and its follow-ups on each of the four upstreams, and shows no content or secret", async () => {
    const mock = await startMock();
    const { code, stdout, stderr, steps, notOk } = await checkLive(mock, [
      account("openai"),
      account("azure", {}, { kind: "azure" }),
      account("codex", { requireInstructions: true }, { kind: "codex" }),
      account("local", { flavor: "local" }),
    ]);
    expect(notOk).toEqual({
      openai: [],
      azure: [],
      codex: ["sse follow-up by id: skipped"],
      local: ["upgrade: warning", "sse follow-up by id: skipped"],
    });
    const conversation = ["turn", "usage", "tool call", "full follow-up", "follow-up by id", "lost parent"];
    expect(steps.openai.slice(3)).toEqual([
      ...conversation.map((step) => `sse ${step}: ok`),
      "sse delete: ok",
      "unknown model: ok",
      ...conversation.map((step) => `websocket ${step}: ok`),
    ]);
    expect(code).toBe(0);
    expect(stderr).toContain("cost tokens");
    expect(creates(mock, "openai").filter(({ outcome }) => outcome === "completed")).toHaveLength(6);
    expect(mock.account("openai").stored.size).toBe(0);
    for (const hidden of [mock.account("openai").apiKey, "private thought", "model says", "Remember the"])
      expect(stdout + stderr).not.toContain(hidden);
  });

  it("names each assumption that does not hold", async () => {
    const mock = await startMock();
    const forgetful = (request) => (request.body.previous_response_id ? "No idea." : obedient(request));
    const refusal = { status: 400, code: "invalid_value", message: "Quoted: Remember the number" };
    mock.account("refusing").always(faults.error(refusal), ({ context }) => context.length > 1);
    mock.account("cut").always(faults.close("firstDelta"), ({ kind }) => kind === "create");
    const sse = { transport: "sse" };
    const { code, stdout, notOk } = await checkLive(mock, [
      account("forgetful", { respond: forgetful }),
      account("weak", { respond: () => "Hello.", models: undefined }, sse),
      account("refusing", {}, sse),
      account("cut", {}, sse),
      account("plain", { refuseParameters: ["include"] }),
      account("off", {}, { disabled: true }),
    ]);
    expect(notOk).toEqual({
      forgetful: ["sse follow-up by id: failed", "websocket follow-up by id: failed"],
      weak: [
        "upgrade: skipped",
        "sse tool call: warning",
        "sse full follow-up: warning",
        "sse follow-up by id: skipped",
        "unknown model: warning",
      ],
      refusing: ["upgrade: skipped", "sse full follow-up: failed", "sse follow-up by id: failed"],
      cut: ["upgrade: skipped", "sse turn: failed"],
      plain: [],
      off: ["credentials: skipped"],
    });
    expect([code, creates(mock, "off")]).toEqual([1, []]);
    expect(stdout).toContain("(400, invalid_value)");
    expect(stdout).not.toContain("Quoted");
  });

  it("takes the model that is named, else the config's, else the newest small one on the list", async () => {
    const mock = await startMock();
    const models = ["text-embedding-3-small", "gpt-5.4-pro", "gpt-5.4", "gpt-5.4-mini", "gpt-4.1-mini", "prod"];
    const accounts = [
      account("listed", { models }),
      account("deployed", { models }, { kind: "azure", deployments: { large: "prod" } }),
    ];
    await checkLive(mock, accounts);
    expect(["listed", "deployed"].map((id) => creates(mock, id)[0].body.model)).toEqual(["gpt-5.4-mini", "prod"]);

    const { code, stdout } = await checkLive(mock, accounts, ["missing"]);
    expect([code, stdout]).toEqual([1, expect.stringContaining("does not serve missing")]);
  });
});
