import type { Json } from "turnpike/testkit";
import { msSinceStamp } from "../data/time-stamp.js";

const DELTA = Buffer.from('"response.output_text.delta"');
const SEQUENCE_NUMBER = Buffer.from('"sequence_number":');
/** The mock reports this many input tokens for each item that its model was shown. */
const TOKENS_PER_ITEM = 10;

export interface Expected {
  readonly deltas: number;
  /** The length of the whole conversation, as the model must see it. */
  readonly contextItems: number;
  /** Also parses each delta, and compares their text with the final message. */
  readonly checksText: boolean;
  /** Gets the delay of each delta, where they are stamped. */
  readonly delaysMs?: number[];
}

/** What a connection and the tally use of a check. */
export type Check = Pick<TurnCheck, keyof TurnCheck>;

/** Follows one turn's events, and throws unless each arrives once and in order. */
export class TurnCheck {
  events = 0;
  firstEventAt = 0;
  firstDeltaAt = 0;
  lastDeltaAt = 0;
  readonly #expected: Expected;
  #deltas = 0;
  #text = "";

  constructor(expected: Expected) {
    this.#expected = expected;
  }

  /** Returns the response if this event completes it. Deltas are not parsed, which keeps the load cheap. */
  take(bytes: Buffer): Json | undefined {
    this.firstEventAt ||= performance.now();
    if (bytes.includes(DELTA)) {
      this.firstDeltaAt ||= performance.now();
      this.#expected.delaysMs?.push(msSinceStamp(bytes));
      const digitsAt = bytes.lastIndexOf(SEQUENCE_NUMBER) + SEQUENCE_NUMBER.length;
      this.#count(Number.parseInt(bytes.toString("latin1", digitsAt, digitsAt + 8), 10));
      if (++this.#deltas === this.#expected.deltas) this.lastDeltaAt = performance.now();
      if (this.#expected.checksText) this.#text += JSON.parse(bytes.toString()).delta;
      return undefined;
    }
    const event = JSON.parse(bytes.toString());
    if (/^(error|response\.(failed|incomplete))$/.test(event.type)) {
      throw new Error(`The turn ended with ${bytes.toString("utf8", 0, 400)}`);
    }
    this.#count(event.sequence_number);
    if (event.type !== "response.completed") return undefined;

    const { deltas, checksText } = this.#expected;
    if (this.#deltas !== deltas) throw new Error(`${this.#deltas} of ${deltas} deltas arrived.`);
    if (checksText && this.#text !== event.response.output[0].content[0].text) {
      throw new Error("The deltas do not add up to the final message.");
    }
    return this.takeResponse(event.response);
  }

  /** Checks a finished response, which is all that a call without `stream` gets. */
  takeResponse(response: Json): Json {
    if (response.status !== "completed") throw new Error(`The response is ${response.status}.`);
    expectContext(response.usage.input_tokens, this.#expected);
    return response;
  }

  #count(sequenceNumber: number): void {
    if (sequenceNumber !== this.events) throw new Error(`Event ${sequenceNumber} came in place of ${this.events}.`);
    this.events++;
  }
}

export function expectContext(inputTokens: number, { contextItems }: Expected): void {
  const shown = inputTokens / TOKENS_PER_ITEM;
  if (shown !== contextItems) throw new Error(`The model was shown ${shown} of ${contextItems} items.`);
}
