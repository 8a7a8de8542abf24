import { userMessage } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { Ledger } from "./ledger.js";

const ANSWER = "t#1 is answered in these eight short words.";
const ADDED = { type: "response.output_item.added", sequence_number: 0 };
const COMPLETED = { type: "response.completed", sequence_number: 1 };
const request = (...said: string[]) => ({ transport: "sse", context: said.map(userMessage) });

async function promisesBroken({ events = [ADDED, COMPLETED], text = ANSWER, said = ["t"], isSentAgain = false }) {
  const ledger = new Ledger();
  const entry = ledger.open({ tag: "t", clientId: "c", via: "sse", context: ["user: t"], misbehave: undefined });
  ledger.onRequest(request(...said));
  ledger.judge(entry, { status: 200, events, text, terminal: events.at(-1) });
  if (isSentAgain) await ledger.onRequest(request(...said))[0].run({ faults: [], reach: () => {} });
  return [...new Set(ledger.violations.map((violation) => Number.parseInt(violation, 10)))];
}

it.each([
  ["nothing in a sound turn", {}, []],
  ["two endings", { events: [ADDED, COMPLETED, { type: "response.completed" }] }, [1]],
  ["repeated output", { text: `t#1 is ${ANSWER}` }, [2]],
  ["a send after the end", { isSentAgain: true }, [2]],
  ["a failure before output", { events: [{ type: "error" }], text: "" }, [3]],
  ["another turn's text", { text: "u#1 is" }, [4]],
  ["a foreign context", { said: ["u", "t"] }, [4]],
  ["a lost event", { events: [COMPLETED] }, [4]],
])("the soak's ledger finds %s", async (_, turn, promises) => {
  expect(await promisesBroken(turn)).toEqual(promises);
});
