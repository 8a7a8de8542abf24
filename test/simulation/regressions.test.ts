import { compose, DEFAULT_LIMITS, DEFAULT_TIMEOUTS, renderFailure, TurnFailure, TurnRequest } from "@turnpike/core";
import {
  AccountPool,
  deadline,
  emulateControls,
  expandHistory,
  noReplayAfterOutput,
  ownStoredResponses,
  recoverFirstFrame,
  repair,
  selectAccount,
} from "@turnpike/policies";
import { memoryStores } from "@turnpike/stores";
import { fakeAccount, fakeUpstream, textResponse, turnFor, watch, withVirtualTime } from "@turnpike/testkit";
import { retry, Subject } from "rxjs";
import { describe, expect, it, vi } from "vitest";
import { defaultPipeline } from "../../packages/server/src/default-pipeline.js";
import { createPipelineState } from "../../packages/server/src/pipeline-state.js";

/** Account `a` is held by a turn that never ends, so the next one starts on `b` and, failing there, waits for `a`. */
function withFirstAccountFull(upstream, turnMs) {
  const pool = new AccountPool({
    accounts: [fakeAccount("a", { maxConcurrent: 1 }), fakeAccount("b", { priority: 1 })],
  });
  const occupant = watch(selectAccount(pool)(fakeUpstream().handler)(turnFor()));
  const chain = compose(
    deadline({ turnMs }),
    recoverFirstFrame(),
    selectAccount(pool, { queueMs: 2000 }),
    noReplayAfterOutput(),
  );
  return { pool, occupant, send: () => watch(chain(upstream.handler)(turnFor({ input: "Another session." }))) };
}

const failure = (blame, reason) => new TurnFailure({ blame, reason, phase: "response", message: "No." });

describe("a turn that waits for a full account", () => {
  it("goes back to the account that failed it once, when the wait runs out", () =>
    withVirtualTime(async (time) => {
      const upstream = fakeUpstream(failure("socket", "broken"), textResponse("saved"));
      const turn = withFirstAccountFull(upstream, 60_000).send();
      await time.advance(2100);
      expect(turn.types.at(-1)).toBe("response.completed");
      expect(upstream.turns.map(({ account }) => account.id)).toEqual(["b", "b"]);
    }));

  it("gets 429 when the wait runs out and the other account lacks the model", () =>
    withVirtualTime(async (time) => {
      const turn = withFirstAccountFull(fakeUpstream(failure("account", "model_unsupported")), 60_000).send();
      await time.advance(2000);
      expect(renderFailure(turn.failure).status).toBe(429);
    }));

  it("gets 504, and costs that account nothing, when the slot comes free just at its deadline", () =>
    withVirtualTime(async (time) => {
      const { pool, occupant, send } = withFirstAccountFull(fakeUpstream(failure("account", "spent")), 500);
      setTimeout(() => occupant.cancel(), 500);
      const turn = send();
      await time.advance(500);
      expect(pool.status().map(({ state }) => state)).toEqual(["ready", "spent"]);
      expect(renderFailure(turn.failure).status).toBe(504);
    }));
});

describe("a turn that has spent all its time waiting to be admitted", () => {
  it("gets 504, and is not taken for a fault of the gateway's", () =>
    withVirtualTime(async (time) => {
      const upstream = fakeUpstream(textResponse("too late"));
      const waiting = turnFor();
      await time.advance(500);
      const turn = watch(compose(deadline({ turnMs: 500 }), noReplayAfterOutput())(upstream.handler)(waiting));
      await turn.ended;
      expect([turn.failure.reason, renderFailure(turn.failure).status]).toEqual(["deadline", 504]);
    }));
});

describe("a token that is refused on a turn's last send", () => {
  it("is renewed all the same, and the account stays in use", async () => {
    const renew = vi.fn(async () => true);
    const pool = new AccountPool({ accounts: [fakeAccount("a", { renew })] });
    const upstream = fakeUpstream(({ record }) => {
      record.note({ credentials: "old" });
      return failure("account", "unauthorized");
    });
    const chain = compose(deadline({ maxSends: 1 }), selectAccount(pool), repair(), noReplayAfterOutput());
    const turn = watch(chain(upstream.handler)(turnFor()));
    await turn.ended;
    expect(renew).toHaveBeenCalledExactlyOnceWith("old");
    expect(pool.status()[0].state).toBe("ready");
    expect(renderFailure(turn.failure).status).toBe(503);
  });
});

describe("a user's own retry()", () => {
  it("stops when the turn is refused before any account is chosen", async () => {
    const state = createPipelineState({ stores: memoryStores(), logger: console });
    state.close();
    const lookUps = vi.spyOn(state.stores.owners, "get");
    const { handler } = fakeUpstream();
    const pipeline = defaultPipeline({
      state,
      accounts: [fakeAccount()],
      transports: { websocket: handler, sse: handler },
      timeouts: DEFAULT_TIMEOUTS,
      limits: DEFAULT_LIMITS,
      policies: [(next) => (turn) => next(turn).pipe(retry(1000))],
    });
    const turn = watch(pipeline(turnFor({ previous_response_id: "resp_unknown" })));
    await turn.ended;
    expect(lookUps).toHaveBeenCalledTimes(1);
    expect(turn.events.map(({ failure }) => failure?.code)).toEqual(["previous_response_not_found"]);
  });
});

describe("a stored response that the gateway ended on an interrupt", () => {
  it("is not continued from the upstream's copy, which may say more than the client got", async () => {
    const { owners } = memoryStores();
    const pool = new AccountPool({ accounts: [fakeAccount()] });
    const upstream = fakeUpstream([{ type: "response.created", response: { id: "resp_1" } }]);
    const started = () =>
      compose(
        ownStoredResponses(owners),
        expandHistory({ owners }),
        selectAccount(pool),
        emulateControls({ passedOn: false }),
      )(upstream.handler);
    const controls = new Subject();
    const first = watch(started()(turnFor({}, { via: "websocket", controls })));
    controls.next(TurnRequest.of({ type: "response.interrupt", response_id: "resp_1" }));
    await first.ended;

    const afterRestart = watch(started()(turnFor({ previous_response_id: "resp_1" })));
    await afterRestart.ended;
    expect(afterRestart.failure?.code).toBe("previous_response_not_found");
    expect(upstream.sends).toHaveLength(1);
  });
});
