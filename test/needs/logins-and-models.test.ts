import { errors, faults, PAIRS } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const serving = (id, kind, ...models) => ({ id, kind, mock: { models } });

describe("the list of models", () => {
  const listed = async ({ fetch }, query = "") => {
    const { data, models } = await (await fetch(`/v1/models${query}`)).json();
    return (data ?? models).map(({ id, slug }) => id ?? slug).sort();
  };

  it("is the SDK's with logins alone", async () => {
    expect(await listed(await startGateway({ accounts: [serving("a", "codex", "x")] }))).toEqual(["x"]);
  });

  it.each([
    ["openai", "openai"],
    ["codex", "codex"],
    ["codex", "azure"],
  ])("joins those of a %s and a %s account", async (first, second) => {
    const gateway = await startGateway({ accounts: [serving("a", first, "x"), serving("b", second, "x", "y")] });
    expect(await listed(gateway)).toEqual(["x", "y"]);
    expect((await gateway.summary()).attempts.map(({ accountId }) => accountId)).toEqual(["a", "b"]);
  });

  it("joins the logins' for Codex, at the version that it names", async () => {
    const accounts = [serving("a", "codex", "x"), serving("b", "codex", "x", "y"), serving("c", "openai", "z")];
    const gateway = await startGateway({ accounts });
    expect(await listed(gateway, "?client_version=1.2.3")).toEqual(["x", "y"]);
    expect(gateway.mock.calls.filter(({ kind }) => kind === "models").map(({ path }) => path)).toEqual(
      Array(2).fill("/backend-api/codex/models?client_version=1.2.3"),
    );
  });

  it("has the aliases that are not patterns", async () => {
    const models = [
      { match: "fast", use: "x" },
      { match: "claude-*", use: "x" },
    ];
    expect(await listed(await startGateway({ accounts: [serving("a", "openai", "x")], models }))).toEqual([
      "fast",
      "x",
    ]);
  });

  it("does without an account that fails or never answers", async () => {
    const gateway = await startGateway({ accounts: ["a", "b", serving("c", "openai", "z")] });
    gateway.a.always(faults.onCall("models", faults.error(errors.serverError())));
    gateway.b.always(faults.onCall("models", faults.stall()));
    expect(await listed(gateway)).toEqual(["z"]);
  });
});

describe.each(PAIRS)(`a login's session-id: ${PAIR_TITLE}`, (pair) => {
  const sentFor = async (...turns) => {
    const { a, connect } = await startGateway({ pair, accounts: [{ id: "a", kind: "codex" }] });
    for (const [index, { headers, ...body }] of turns.entries()) {
      await (await connect({ headers })).turn({ input: `turn ${index}`, ...body });
    }
    return a.requests.map(({ headers }) => headers["session-id"]);
  };

  it.each([
    ["prompt_cache_key", (name) => ({ prompt_cache_key: name })],
    ["a session_id header", (name) => ({ headers: { session_id: name } })],
    ["a session-id that is too long", (name) => ({ headers: { "session-id": name.repeat(100) } })],
  ])("is steady for each session that is named by %s", async (_name, named) => {
    const [first, second, other] = await sentFor(named("s"), named("s"), named("t"));
    expect(first).toMatch(/^[\w-]{1,64}$/);
    expect([second === first, other === first]).toEqual([true, false]);
  });

  it("is the client's own where it has one", async () => {
    expect(await sentFor({ headers: { "session-id": "mine" }, prompt_cache_key: "k" })).toEqual(["mine"]);
  });
});
