import { TurnFailure } from "@turnpike/core";
import { collect, fakeUpstream, routedTurnFor, textResponse, withVirtualTime } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { negotiateDeflate } from "../index.js";

const failure = (facts) => new TurnFailure({ blame: "upstream", phase: "response", message: "It failed.", ...facts });
const MINUTE = 60_000;

describe("negotiateDeflate alone", () => {
  it("remembers a refusal for a while, and then offers again", () =>
    withVirtualTime(async (time) => {
      const refusal = failure({ blame: "route", reason: "upgrade_blocked", phase: "handshake", status: 400 });
      const upstream = fakeUpstream(refusal, textResponse("hello"));
      const handler = negotiateDeflate({ rememberMs: MINUTE })(upstream.handler);
      for (const waitMs of [0, MINUTE - 1, 2]) {
        await time.advance(waitMs);
        await collect(handler(routedTurnFor()));
      }
      expect(upstream.turns.map(({ offersDeflate }) => offersDeflate)).toEqual([true, false, false, true]);
    }));
});
