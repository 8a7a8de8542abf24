import { describe, expect, it, vi } from "vitest";
import { failed, play, saved } from "../../test/fixtures.js";
import { logTurns } from "../index.js";

describe("logTurns", () => {
  it("logs one line for a saved turn, with each attempt's times and cause", () => {
    const info = vi.fn();
    play(logTurns({ info }), saved());
    expect(info).toHaveBeenCalledOnce();
    expect(info.mock.calls[0][0].turn).toMatchObject({
      id: "req_1",
      client: "ci",
      outcome: "completed",
      saved: true,
      attempts: [
        { account: "a", startMs: 0, durationMs: 100, failure: { reason: "overloaded", status: 503 } },
        { account: "b", startMs: 100, durationMs: 200, socket: "reused", body: "delta", failure: undefined },
      ],
    });
  });

  it("warns of a failed turn, unless its client is to blame", () => {
    const logger = { info: vi.fn(), warn: vi.fn() };
    play(logTurns(logger), failed({ id: "ours" }), failed({ id: "theirs", failure: { blame: "client" } }));
    expect(logger.warn.mock.calls.map(([{ turn }]) => turn.id)).toEqual(["ours"]);
    expect(logger.info.mock.calls.map(([{ turn }]) => turn.id)).toEqual(["theirs"]);
  });
});
