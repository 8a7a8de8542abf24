import assert from "node:assert/strict";
import { TurnEvent } from "turnpike";
import { collect, fakeUpstream, textResponse, turnFor } from "turnpike/testkit";
import { onlyModel } from "./only-model.js";

const handler = onlyModel("small")(fakeUpstream(textResponse("Hello.")).handler);

const last = (await collect(handler(turnFor({ model: "small" })))).at(-1);
assert.equal(last?.type, "response.completed");
assert.ok(last instanceof TurnEvent, "Both entry points share one copy of core.");
assert.throws(() => handler(turnFor({ model: "large" })), /Use the model small/);

// @ts-expect-error Were the declarations to resolve to `any`, this would compile.
assert.throws(() => handler("not a turn"));
