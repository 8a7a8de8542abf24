import { waitFor } from "@turnpike/testkit";
import { describe, expect, it } from "vitest";
import { COMPLETED, CREATED, wsUpstream } from "../../packages/transport-ws/test/harness.js";
import { startGateway } from "../support/index.js";

const DELTA = '{"type":"response.output_text.delta","delta":"Hi"}';
const FAILED = '{"type":"response.inject.failed","response_id":"r1"}';
const TAKEN = '{"type":"response.inject.created","response_id":"r1"}';

/** Injects into a running response, to which the upstream sends `replies`, and follows up once that socket is gone. */
async function followUpAfter(replies: string[]) {
  const inputs: unknown[] = [];
  const baseUrl = await wsUpstream((ws, message) => {
    const { type, input } = JSON.parse(String(message));
    if (type === "response.inject") {
      for (const reply of replies) ws.send(reply);
      return ws.close();
    }
    inputs.push(input);
    for (const event of inputs.length === 1 ? [CREATED, DELTA] : [COMPLETED.replace("r1", "r2")]) ws.send(event);
  });
  const { connect } = await startGateway({ accounts: [{ id: "a", baseUrl }] });
  const client = await connect();
  await client.start({ store: false, input: "go" }).next("response.created");
  client.send({ type: "response.inject", response_id: "r1", input: [] });
  await waitFor(() => client.socket.events.length === 2 + replies.length);
  const { terminal } = await client.turn({ store: false, previous_response_id: "r1", input: "on" });
  return { terminal, inputs };
}

describe.each([
  ["before", (answer: string) => [answer, COMPLETED]],
  ["after", (answer: string) => [COMPLETED, answer]],
])("an inject that is answered %s the terminal event", (_when, repliesWith) => {
  it("leaves the history whole if it was refused", async () => {
    const { terminal, inputs } = await followUpAfter(repliesWith(FAILED));
    expect(terminal.type).toBe("response.completed");
    expect(inputs[1]).toMatchObject([{ content: "go" }, { content: "on" }]);
  });

  it("is never left out of a rebuilt conversation if it was taken", async () => {
    const { terminal, inputs } = await followUpAfter(repliesWith(TAKEN));
    expect([terminal.error.code, inputs]).toEqual(["previous_response_not_found", ["go"]]);
  });
});
