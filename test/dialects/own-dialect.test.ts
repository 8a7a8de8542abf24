import { TurnRequest } from "@turnpike/core";
import { errors, faults } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { start } from "./support.js";

/** Takes plain text, and streams each delta on a line of its own. */
const lines = {
  name: "lines",
  route: (path) => (path === "/lines" ? "/responses" : undefined),
  translate: ({ body }) => ({
    request: TurnRequest.of({ model: "mock-model", input: String(body) }),
    reply: (output) => ({
      event: (event) => event.type.endsWith("text.delta") && output.write(Buffer.from(`${event.get("delta")}\n`)),
      finish: () => output.end(),
      fail: (failure) => output.refuse(failure),
    }),
  }),
  errorBody: ({ body }) => ({ problem: body.error.code }),
};

it("serves a host's own dialect through the same pipeline, with its errors", async () => {
  const { a, fetch, summary } = await start({ accounts: ["a", "b"], dialects: [lines] });
  a.once(faults.error(errors.spent()));
  expect(await (await fetch("/v1/lines", { method: "POST", body: "Hi." })).text()).toBe("Hello \nfrom \nb.\n");
  expect(await summary()).toMatchObject({ dialect: "lines", accountId: "b" });
  const refused = await fetch("/v1/lines", { method: "POST", headers: { authorization: "Bearer wrong" } });
  expect([refused.status, await refused.json()]).toEqual([401, { problem: "invalid_api_key" }]);
});
