import { setImmediate as nextLoop, setTimeout as sleep } from "node:timers/promises";
import { isToolCall } from "../items.js";
import type { Json } from "../json.js";
import type { Exchange } from "./exchange.js";
import type { Point } from "./fault-script.js";
import { Delta, outputEvents } from "./output-events.js";
import type { RequestRecord } from "./records.js";
import type { Answer } from "./settings.js";

/** An unpaced answer lets other connections, and its own interrupt, be heard this often. */
const EVENTS_PER_LOOP = 256;

/** Streams `answer` from `response.created` to the terminal event, stopping at each point that has a fault. */
export async function playAnswer(exchange: Exchange, answer: Answer, accountId: string): Promise<void> {
  const { record } = exchange;
  const { eventsPerWrite = 1, paceMs } = answer;
  let count = 0;
  for (const event of eventsOf(exchange, answer, accountId)) {
    const isDelta = event instanceof Delta;
    if (isDelta) exchange.sendUnclosed(event.type, event.unclosedJson);
    else exchange.send(event);
    if (event.type === "response.output_item.done") record.output.push((event as Json).item);

    const drained = ++count % eventsPerWrite === 0 ? exchange.wire.flush() : undefined;
    if (drained) {
      record.backpressured = true;
      await exchange.wait(drained);
      record.backpressured = false;
    }
    const point = exchange.faults.length > 0 ? pointAfter(event) : undefined;
    if (point) await exchange.reach(point);
    if (isDelta && paceMs) await exchange.wait(sleep(paceMs));
    else if (count % EVENTS_PER_LOOP === 0) await nextLoop();
    if (exchange.over) return;
  }
  await exchange.reach("output");
  if (exchange.over) return;
  sendTerminal(exchange, answer);
  await exchange.reach("terminal");
}

function* eventsOf(exchange: Exchange, answer: Answer, accountId: string): Generator<Json | Delta> {
  yield { type: "response.created", response: exchange.response };
  exchange.response = { ...exchange.response, status: "in_progress" };
  yield { type: "response.in_progress", response: exchange.response };
  for (const event of outputEvents(answer, accountId, () => exchange.stopReason !== undefined)) {
    if (exchange.stopReason === "interrupted") return;
    yield event;
  }
}

function pointAfter(event: Json): Point | undefined {
  if (event instanceof Delta) return "firstDelta";
  if (event.type === "response.created") return "created";
  if (event.type === "response.in_progress") return "preamble";
  if (event.type === "response.output_item.added") return "firstOutput";
  return event.type === "response.output_item.done" && isToolCall(event.item) ? "toolCallDone" : undefined;
}

function sendTerminal(exchange: Exchange, answer: Answer): void {
  const { record } = exchange;
  const reason = exchange.stopReason ?? answer.incomplete;
  const status = reason ? "incomplete" : "completed";
  exchange.response = {
    ...exchange.response,
    status,
    incomplete_details: reason ? { reason } : null,
    output: answer.emptyTerminalOutput ? [] : record.output,
    usage: usageOf(record, answer),
  };
  exchange.finish(status);
  exchange.send({ type: `response.${status}`, response: exchange.response });
  exchange.wire.flush();
}

export function usageOf({ context, output: items }: RequestRecord, { usage }: Answer): Json {
  const { input = context.length * 10, output = items.length * 5, cached = 0, reasoning = 0 } = usage ?? {};
  return {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: reasoning },
    total_tokens: input + output,
  };
}
