// cap-output.test.ts
import assert from "node:assert/strict";
import { test } from "node:test";
import { collect, fakeUpstream, textResponse, turnFor } from "turnpike/testkit";
import { capOutput } from "./cap-output.js";

test("lowers a limit that is above the cap", async () => {
  const upstream = fakeUpstream(textResponse("Hello."));
  await collect(capOutput(100)(upstream.handler)(turnFor({ max_output_tokens: 5000 })));
  assert.equal(upstream.turns[0]?.request.get("max_output_tokens"), 100);
});
