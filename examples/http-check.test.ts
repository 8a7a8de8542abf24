import { delay, HttpResponse, http } from "msw";
import { setupServer } from "msw/node";
import { collect, fakeUpstream, testPipeline, textResponse, turnFor } from "turnpike/testkit";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { httpCheck } from "./http-check.js";

const URL = "http://check.invalid/verdict";
const service = setupServer();
beforeAll(() => service.listen({ onUnhandledRequest: "error" }));
afterAll(() => service.close());

function checkedBy(answer, timeoutMs = 60_000) {
  service.resetHandlers(http.post(URL, answer));
  const upstream = fakeUpstream(() => textResponse("Hello."));
  const pipeline = testPipeline({ upstream: upstream.handler, policies: [httpCheck(URL, timeoutMs)] });
  onTestFinished(pipeline.close);
  return { upstream, ask: (input) => collect(pipeline.handler(turnFor({ input }))) };
}

it("sends what the service allows, and passes its reason on for the rest", async () => {
  const { upstream, ask } = checkedBy(async ({ request }) => {
    const { client, input } = await request.json();
    return HttpResponse.json({ allowed: input === "fine", reason: `Not for ${client}.` });
  });
  await ask("fine");
  await expect(ask("rude")).rejects.toMatchObject({ status: 403, message: "Not for test." });
  expect(upstream.turns).toHaveLength(1);
});

it.each([
  ["fails", () => HttpResponse.json({ allowed: true }, { status: 500 })],
  ["cannot be reached", () => HttpResponse.error()],
  ["sends no JSON", () => HttpResponse.html("<p>Hello</p>")],
  ["never answers", () => delay("infinite"), 20],
])("sends nothing when the service %s", async (_, answer, timeoutMs) => {
  const { upstream, ask } = checkedBy(answer, timeoutMs);
  await expect(ask("fine")).rejects.toMatchObject({ status: 503, code: "check_unavailable" });
  expect(upstream.turns).toEqual([]);
});
