import { type Flow, TurnEvent } from "@turnpike/core";
import { waitFor } from "@turnpike/testkit";
import OpenAI from "openai";
import { concat, finalize, NEVER, of, throwError } from "rxjs";
import { describe, expect, it } from "vitest";
import { answer, created, delta, MIB, overloaded } from "../test/harness.js";
import { createFetch } from "./fetch.js";

const request = { model: "m", input: "hi" };
const sdkOn = (handler) =>
  new OpenAI({
    apiKey: "unused",
    baseURL: "http://127.0.0.1:9/v1",
    maxRetries: 0,
    fetch: createFetch({ handler, client: { id: "app" } }),
  });

describe("createFetch", () => {
  it("serves the SDK's streaming, plain and bodiless calls", async () => {
    const turns = [];
    const models = TurnEvent.ofReply(Buffer.from('{"data":[{"id":"m"}]}'));
    const sdk = sdkOn((turn) => turns.push(turn) && (turn.call.kind === "models" ? of(models) : answer()));
    const seen = [];
    for await (const { type } of await sdk.responses.create({ ...request, stream: true })) seen.push(type);
    expect(seen).toEqual(["response.created", "response.output_text.delta", "response.completed"]);
    expect(await sdk.responses.create(request)).toMatchObject({ id: "resp_1", _request_id: turns[1]?.id });
    expect((await sdk.models.list()).data).toEqual([{ id: "m" }]);
    expect([turns[0].client.id, turns[0].request.model]).toEqual(["app", "m"]);
  });

  it("gives a failure its status", async () => {
    const result = sdkOn(() => throwError(overloaded)).responses.create(request);
    await expect(result).rejects.toMatchObject({ status: 503, code: "server_is_overloaded" });
  });

  it("cancels the turn when the caller aborts before the reply", async () => {
    const controller = new AbortController();
    let left = false;
    const sdk = sdkOn(() => {
      setImmediate(() => controller.abort());
      return NEVER.pipe(finalize(() => (left = true)));
    });
    await expect(sdk.responses.create(request, { signal: controller.signal })).rejects.toThrow(
      OpenAI.APIUserAbortError,
    );
    await waitFor(() => left);
  });

  it("pauses the turn for a caller that does not read, and cancels it for one that stops", async () => {
    let flow: Flow;
    let left = false;
    const events = of(created(), ...Array(8).fill(delta("x".repeat(MIB))));
    const sdk = sdkOn((turn) => {
      flow = turn.flow;
      return concat(events, NEVER).pipe(finalize(() => (left = true)));
    });
    const stream = await sdk.responses.create({ ...request, stream: true });
    expect(flow.paused).toBe(true);
    for await (const _ of stream) break;
    await waitFor(() => left);
  });
});
