import assert from "node:assert/strict";
import { UPLOADED } from "@turnpike/core";
import type { Watched } from "../fakes/collect.js";
import { createGate } from "../gate.js";
import { textOf } from "../items.js";
import { errors } from "../mock/errors.js";
import { faults } from "../mock/faults.js";
import type { Rig } from "./rig.js";

/** Well above what the kernel's buffers hold between the mock and a transport that has stopped reading. */
const FLOOD_MIB = 64;
/** Counted in looks and not in time, since a process that is held up sends nothing either. */
const QUIET_LOOKS = 40;

const terminalsOf = ({ events }: Watched): string[] =>
  events.filter(({ kind }) => kind === "terminal").map(({ type }) => type);
const textIn = ({ events }: Watched): string =>
  events.map((event) => (event.type === "response.output_text.delta" ? event.get("delta") : "")).join("");

/** What the pipeline relies on in a transport, by title. */
export const CLAUSES: Readonly<Record<string, (rig: Rig) => Promise<void>>> = {
  "sends nothing until it is subscribed to": async (rig) => {
    rig.transport(rig.turn());
    await rig.run();
    assert.equal(rig.mock.requests.length, 1, "A turn that no one subscribed to was sent.");
  },

  "sends the request as the account prepares it, with the account's credentials": async (rig) => {
    await rig.run(rig.turn({ input: "Grüße" }, { prepare: (request) => request.with({ model: "renamed" }) }));
    const seen = rig.upstream.requests.map(({ body, context }) => [body.model, textOf(context[0])]);
    assert.deepEqual(seen, [["renamed", "Grüße"]], "Build the request with upstreamBody and upstreamHeaders.");
  },

  "reports the end of the upload before any answer": async (rig) => {
    rig.upstream.once(faults.stall());
    const sent = rig.send();
    await rig.until("TurnEvent.uploaded starts the first-event timer", () => sent.types.includes(UPLOADED));
  },

  "emits each event as it comes, in order and with its bytes unchanged": async (rig) => {
    const odd = '{"n": 1.0, "text":"é\\u00e9", "type":"response.new_kind"}';
    const gate = createGate();
    rig.upstream.once([
      faults.answer({ text: "1 2 3" }),
      faults.events([odd], "preamble"),
      faults.hold(gate, "output"),
    ]);
    const sent = rig.send();
    await rig.until("the output arrives ahead of the terminal event", () => textIn(sent) === "1 2 3");
    assert.equal(String(sent.events.find(({ type }) => type === "response.new_kind")?.bytes), odd);
  },

  "completes after one terminal event": async (rig) => {
    rig.upstream.once(faults.events([{ type: "response.completed", response: { id: "resp_first" } }], "output"));
    const sent = await rig.run();
    assert.deepEqual([terminalsOf(sent), sent.state], [["response.completed"], "completed"]);
    assert.equal(sent.events.at(-1)?.responseId, "resp_first", "An event followed the terminal one.");
  },

  "keeps turns that run at once apart": async (rig) => {
    rig.upstream.set({ respond: ({ context }) => ({ text: textOf(context[0]), paceMs: 1 }) });
    const inputs = ["a b c", "d e f", "g h i"];
    const sent = await Promise.all(inputs.map((input) => rig.run(rig.turn({ input, prompt_cache_key: "shared" }))));
    assert.deepEqual(sent.map(textIn), inputs);
  },

  "cancels the upstream when it is unsubscribed": async (rig) => {
    rig.upstream.once(faults.stall("firstDelta"));
    const sent = rig.send();
    await rig.until("the first delta arrives", () => textIn(sent));
    sent.cancel();
    await rig.until("the upstream sees the turn cancelled", () => rig.upstream.requests[0]?.cancelled);
  },

  "sends nothing if it is unsubscribed while it waits for credentials": async (rig) => {
    const gate = createGate();
    const { credentials } = rig.turn().account;
    rig.send(rig.turn({}, { credentials: () => gate.pass().then(credentials) })).cancel();
    gate.release();
    await rig.run();
    assert.equal(rig.mock.requests.length, 1, "The cancelled turn was sent.");
  },

  "stops reading while the flow is paused, and goes on when it is resumed": async (rig) => {
    rig.upstream.once(faults.flood(FLOOD_MIB));
    const turn = rig.turn();
    turn.flow.pause();
    const sent = rig.send(turn);
    await rig.until("the upstream has the request", () => rig.upstream.requests[0]);
    let [before, quietLooks] = [0, 0];
    await rig.until("the upstream stops sending", () => {
      const sentBytes = rig.upstream.requests[0]?.sentBytes ?? 0;
      [before, quietLooks] = [sentBytes, sentBytes === before ? quietLooks + 1 : 0];
      return quietLooks >= QUIET_LOOKS;
    });
    assert.equal(rig.upstream.requests[0]?.outcome, "running", `It read all ${FLOOD_MIB} MiB while paused.`);
    turn.flow.resume();
    assert.deepEqual(terminalsOf(await rig.end(sent)), ["response.completed"]);
  },

  "classifies the upstream's refusals, and retries none": async (rig) => {
    const cases = [
      [errors.contextTooLong(), { blame: "client", reason: "refused" }],
      [errors.rateLimited(), { blame: "account", reason: "rate_limited" }],
      [errors.serverError(), { blame: "upstream", reason: "server_error" }],
    ] as const;
    for (const [error, expected] of cases) {
      rig.upstream.once(faults.error(error));
      assert.deepEqual(await rig.failureOf(), expected);
    }
    assert.equal(rig.upstream.requests.length, cases.length, "A refused turn was sent again.");
  },

  "blames the account for a key that is refused": async (rig) => {
    const failure = await rig.failureOf(rig.turn({}, { apiKey: "sk-wrong" }));
    assert.deepEqual(failure, { blame: "account", reason: "unauthorized" });
  },

  "blames the route for an upstream that cannot be reached": async (rig) => {
    await rig.mock.close();
    assert.deepEqual(await rig.failureOf(), { blame: "route", reason: "unreachable" });
  },

  "blames the socket for a break in mid-stream, and does not send again": async (rig) => {
    rig.upstream.once(faults.reset("firstDelta"));
    assert.deepEqual(await rig.failureOf(), { blame: "socket", reason: "broken" });
    assert.equal(rig.upstream.requests.length, 1, "A broken turn was sent again.");
  },

  "makes up no terminal event for a stream that ends early": async (rig) => {
    rig.upstream.once(faults.close("output"));
    assert.deepEqual(terminalsOf(await rig.run()), []);
  },

  "blames the upstream for an event that is not JSON": async (rig) => {
    rig.upstream.once(faults.events(["not json"], "preamble"));
    assert.deepEqual(await rig.failureOf(), { blame: "upstream", reason: "protocol" });
  },
};
