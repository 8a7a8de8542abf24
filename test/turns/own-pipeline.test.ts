import { compose, refusal } from "@turnpike/core";
import { observe } from "@turnpike/policies";
import { defaultPipeline } from "@turnpike/server";
import { faults } from "@turnpike/testkit";
import { defer, retry } from "rxjs";
import { describe, expect, it } from "vitest";
import { startGateway } from "../support/index.js";

const HI = { input: "hi", store: false };
/** The count only keeps a failing test from spinning. */
const retries = (next) => (turn) => next(turn).pipe(retry(100));

describe("a bare retry() with a host's own pipeline", () => {
  it("stops at a refusal in a policy that the pipeline is given", async () => {
    let refusals = 0;
    const refuses = () =>
      defer(() => {
        refusals++;
        throw refusal(403, "not_today", "No.");
      });
    const { connect } = await startGateway({
      policies: [retries],
      pipeline: ({ policies, observers }) => compose(observe({ observers }), ...policies)(refuses),
    });
    const { error } = await (await connect()).turn(HI);
    expect([error.code, refusals]).toEqual(["not_today", 1]);
  });

  const around = { pipeline: (parts) => retries(defaultPipeline(parts)) };

  it("stops around the default pipeline, when the client is refused", async () => {
    const clients = [{ id: "one", key: "tp-key-of-client-one", models: ["other"] }];
    const { connect, summaries } = await startGateway({ ...around, clients });
    const { error } = await (await connect()).turn(HI);
    expect([error.code, summaries.length]).toEqual(["model_not_allowed", 1]);
  });

  it("neither sends nor counts a turn again around the default pipeline, once it has had output", async () => {
    const { a, connect, summaries } = await startGateway(around);
    a.once(faults.reset("firstDelta"));
    const { error } = await (await connect()).turn(HI);
    expect([error.code, a.requests.length, summaries.length]).toEqual(["server_error", 1, 1]);
  });
});
