import { inputItems } from "../items.js";
import type { Json } from "../json.js";
import type { Exchange } from "./exchange.js";
import { newId } from "./ids.js";
import type { MockSocket } from "./records.js";
import type { AccountSettings } from "./settings.js";

interface Steer {
  id?: string;
  previous_response_id: string;
  input: string | Json[];
}

/** The steers that one socket has accepted and not yet applied, by the id of the response they steer. */
export class Steering {
  readonly #socket: MockSocket;
  readonly #settings: AccountSettings;
  readonly #queued = new Map<string | undefined, Steer[]>();

  constructor(socket: MockSocket, settings: AccountSettings) {
    this.#socket = socket;
    this.#settings = settings;
  }

  /** `target` is the running response that the frame names; `finished` says that it names a cached one instead. */
  submit(frame: Json, target: Exchange | undefined, finished: boolean): void {
    const { previous_response_id, input } = frame;
    const steer: Steer = { previous_response_id, input };
    if (!isValid(frame)) this.#fail(steer, "invalid_input", target);
    else if (!target) this.#fail(steer, finished ? "response_already_completed" : "response_not_found");
    else if (this.#settings.steer === "fail") this.#fail(steer, "steering_not_supported", target);
    else {
      steer.id = newId("steer");
      this.#queued.set(previous_response_id, [...(this.#queued.get(previous_response_id) ?? []), steer]);
      this.#send({ type: "response.steer.accepted", steer: { id: steer.id, previous_response_id } }, target);
      if (this.#settings.steer === "cut" && !target.callsTools) target.stopEarly("steered");
    }
  }

  /** Reports on the steers of a response that has ended, and says whether a successor must start now. */
  settle(ended: Exchange, owedCalls: Json[]): boolean {
    const { responseId, outcome } = ended.record;
    const steers = this.#queued.get(responseId);
    if (!steers) return false;
    if (outcome !== "completed" && outcome !== "incomplete") {
      this.#queued.delete(responseId);
      for (const steer of steers) this.#fail(steer, "successor_creation_failed", ended);
      return false;
    }
    if (owedCalls.length === 0) return true;
    const required_input = owedCalls.map(({ type, call_id, name }) => ({ type: `${type}_output`, call_id, name }));
    for (const { id, previous_response_id } of steers) {
      const steer = { id, previous_response_id };
      this.#send(
        { type: "response.steer.pending", steer, reason: "waiting_for_required_input", required_input },
        ended,
      );
    }
    return false;
  }

  /** The queued input, which goes before that of the request that continues `parentId`. */
  takeInput(parentId: string | undefined): Json[] {
    const steers = this.#queued.get(parentId) ?? [];
    this.#queued.delete(parentId);
    return steers.flatMap((steer) => inputItems(steer.input));
  }

  #fail(steer: Steer, code: string, target?: Exchange): void {
    const error = { type: "invalid_request_error", code, message: `The steer was not applied: ${code}.` };
    this.#send({ type: "response.steer.failed", steer, error }, target);
  }

  #send(event: Json, target: Exchange | undefined): void {
    this.#socket.send({ ...event, sequence_number: target?.nextSequenceNumber() ?? 0, stream_id: target?.lane });
  }
}

function isValid({ type: _type, previous_response_id, input, ...unknownFields }: Json): boolean {
  const items = inputItems(input);
  const userMessages = Array.isArray(items) && items.length > 0 && items.every((item) => item?.role === "user");
  return userMessages && typeof previous_response_id === "string" && Object.keys(unknownFields).length === 0;
}
