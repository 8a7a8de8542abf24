import assert from "node:assert/strict";
import { deadline } from "turnpike";
import { fakeUpstream, turnFor, watch, withVirtualTime } from "turnpike/testkit";

await withVirtualTime(async (time) => {
  const upstream = fakeUpstream();
  const turn = watch(deadline({ turnMs: 60_000 })(upstream.handler)(turnFor()));
  await time.advance(60_000);
  assert.equal(turn.failure?.reason, "deadline");
  assert.equal(upstream.cancellations, 1);
});
