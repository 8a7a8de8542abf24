import type { Json } from "turnpike/testkit";
import { type Check, type Expected, expectContext } from "./turn-check.js";

/** Follows one Chat or Messages stream, and throws unless it has every delta and ends well. */
export class DialectCheck implements Check {
  events = 0;
  firstEventAt = 0;
  firstDeltaAt = 0;
  lastDeltaAt = 0;
  readonly #expected: Expected;
  readonly #answer = { text: "", call: { call_id: "", name: "", arguments: "" } };
  #deltas = 0;
  #inputTokens = 0;

  constructor(expected: Expected) {
    this.#expected = expected;
  }

  /** Returns the answer's text and its call, if this event is the last. */
  take(bytes: Buffer): Json | undefined {
    this.firstEventAt ||= performance.now();
    this.events++;
    const event = JSON.parse(bytes.toString());
    if (event.error) throw new Error(`The turn ended with ${bytes.toString("utf8", 0, 400)}`);
    const delta = event.choices?.[0]?.delta ?? event.delta ?? {};
    const text = delta.content ?? delta.text;
    if (text) {
      this.lastDeltaAt = performance.now();
      this.firstDeltaAt ||= this.lastDeltaAt;
      this.#deltas++;
      this.#answer.text += text;
    }
    const [toolCall] = delta.tool_calls ?? [];
    const { call } = this.#answer;
    call.call_id ||= toolCall?.id ?? event.content_block?.id ?? "";
    call.name ||= toolCall?.function.name ?? event.content_block?.name ?? "";
    call.arguments += toolCall?.function.arguments ?? delta.partial_json ?? "";
    this.#inputTokens = event.usage?.prompt_tokens ?? event.usage?.input_tokens ?? this.#inputTokens;
    const isLast = event.choices ? event.usage : event.type === "message_stop";
    return isLast ? this.takeResponse(this.#answer) : undefined;
  }

  takeResponse(answer: Json): Json {
    const { deltas } = this.#expected;
    if (this.#deltas !== deltas) throw new Error(`${this.#deltas} of ${deltas} deltas arrived.`);
    expectContext(this.#inputTokens, this.#expected);
    return answer;
  }
}
