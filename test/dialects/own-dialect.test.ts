import { TurnRequest } from "@turnpike/core";
import { errors, faults } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { CHAT, start } from "./support.js";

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

const ask = ({ fetch }) => fetch("/v1/lines", { method: "POST", body: "Hi." });
const crash = () => {
  throw new Error("A secret.");
};
const withWriter = (changes) => ({
  translate: (given) => {
    const { request, reply } = lines.translate(given);
    return { request, reply: (output) => ({ ...reply(output), ...changes }) };
  },
});

it("breaks off a stream that its dialect refuses after it has begun", async () => {
  const gateway = await start({ accounts: ["a", "b"], dialects: [lines] });
  gateway.a.once(faults.reset("firstDelta"));
  await expect(ask(gateway).then((reply) => reply.text())).rejects.toThrow();
  expect((await ask(gateway)).status).toBe(200);
});

it.each([
  ["route", { route: (path) => (path === "/lines" ? crash() : undefined) }],
  ["translate", { translate: crash }],
  ["translate and errorBody", { translate: crash, errorBody: crash }],
  ["event and errorBody", { ...withWriter({ event: crash }), errorBody: crash }],
  ["event and fail", withWriter({ event: crash, fail: crash })],
])("answers 500, logs it and goes on serving when a dialect throws in %s", async (_name, changes) => {
  const gateway = await start({ dialects: [{ ...lines, ...changes }] });
  const reply = await ask(gateway);
  expect([reply.status, (await reply.text()).includes("A secret.")]).toEqual([500, false]);
  expect(gateway.logs.some(({ level }) => level === "error")).toBe(true);
  expect((await gateway.post(CHAT)).status).toBe(200);
});

it("answers 500 when a dialect throws on a keepalive", async () => {
  const dialect = { ...lines, ...withWriter({ event: ({ type }) => type === "keepalive" && crash() }) };
  const gateway = await start({ dialects: [dialect], timeouts: { keepalive: "40ms" } });
  gateway.a.once(faults.stall("firstDelta"));
  expect((await ask(gateway)).status).toBe(500);
});
