import { fileURLToPath } from "node:url";
import { loadPlugins } from "turnpike";
import {
  collect,
  fakeUpstream,
  faults,
  textResponse,
  transcript,
  turnFor,
  userMessage,
  waitFor,
} from "turnpike/testkit";
import { expect, it } from "vitest";
import { startGateway } from "../../../support/index.js";
import { redactSecrets } from "./redact-secrets.js";

const module = fileURLToPath(new URL("redact-secrets.ts", import.meta.url));
const patterns = ["sk-\\w{6,}"];

it("redacts tool results, and leaves encrypted content as it is", async () => {
  const upstream = fakeUpstream(textResponse("ok"));
  const reasoning = { type: "reasoning", encrypted_content: "AAsk-abcdefAA" };
  const result = (output) => ({ type: "function_call_output", call_id: "call_1", output });
  await collect(redactSecrets(patterns)(upstream.handler)(turnFor({ input: [reasoning, result("KEY=sk-abcdef")] })));
  expect(upstream.turns[0].request.input).toEqual([reasoning, result("KEY=[redacted]")]);
});

it("as a plug-in, keeps secrets in the input, the instructions and a steer from the upstream", async () => {
  const { a, mock, connect } = await startGateway(await loadPlugins([{ module, options: { patterns } }]));
  a.once(faults.stall("firstDelta"));
  const client = await connect();
  const running = client.start({ instructions: "Use sk-first1.", input: "Try sk-second." });
  const { response } = await running.next("response.created");
  client.send({ type: "response.steer", previous_response_id: response.id, input: [userMessage("No, sk-third3.")] });

  const steer = await waitFor(() => mock.frames[0]);
  expect(mock.requests[0].body.instructions).toBe("Use [redacted].");
  expect(transcript([...mock.requests[0].context, ...steer.body.input])).toEqual([
    "user: Try [redacted].",
    "user: No, [redacted].",
  ]);
});

it("does not load without patterns", async () => {
  await expect(loadPlugins([{ module, options: { patterns: "sk-" } }])).rejects.toThrow("options.patterns");
});
