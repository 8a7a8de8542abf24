import { type EventJson, TurnEvent } from "@turnpike/core";
import type { Json } from "../json.js";
import { newId } from "../mock/ids.js";
import { Delta, outputEvents } from "../mock/output-events.js";
import type { Answer } from "../mock/settings.js";

/** What the model says, as for the mock upstream, and the response's `id` (default: a new one). */
export type FakeAnswer = Omit<Answer, "paceMs" | "eventsPerWrite" | "deflate"> & { id?: string };

/** The events of a whole response: two of preamble, the output, and the terminal one. */
export function responseOf(answer: FakeAnswer): TurnEvent[] {
  const { id = newId("resp"), incomplete, usage = { input: 10, output: 5 } } = answer;
  const output: Json[] = [...outputEvents(answer, "a", () => false)].map((event) =>
    event instanceof Delta ? JSON.parse(`${event.unclosedJson}}`) : event,
  );
  const items = output.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
  const started = { id, object: "response", status: "in_progress", output: [] };
  const ended = {
    ...started,
    status: incomplete ? "incomplete" : "completed",
    incomplete_details: incomplete ? { reason: incomplete } : null,
    output: answer.emptyTerminalOutput ? [] : items,
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached ?? 0 },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: usage.reasoning ?? 0 },
      total_tokens: usage.input + usage.output,
    },
  };
  return [
    { type: "response.created", response: started },
    { type: "response.in_progress", response: started },
    ...output,
    { type: `response.${ended.status}`, response: ended },
  ].map((json) => TurnEvent.of(json as EventJson));
}

/** A response that says `text`, a word a delta. */
export function textResponse(text: string, more: FakeAnswer = {}): TurnEvent[] {
  return responseOf({ text, ...more });
}

/** A response that calls the function `name`. */
export function toolCallResponse(name: string, args: Json = {}, more: FakeAnswer = {}): TurnEvent[] {
  return responseOf({ toolCalls: [{ name, arguments: args }], ...more });
}
