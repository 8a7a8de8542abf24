import { JsonObject, scanFields } from "../bytes/json-object.js";
import { TurnFailure } from "../failure/turn-failure.js";
import type { Account } from "../ports/account.js";
import { type EventKind, kindOf, readEventType } from "../responses/event-type.js";
import type { HeaderMap } from "../responses/headers.js";
import type { Steering } from "./steering.js";

/** The upload has ended. A transport reports it, and the first-event timer takes it. */
export const UPLOADED = "turnpike.uploaded";
/** The upstream's HTTP response headers, in the event's `headers`. */
export const HEADERS = "turnpike.headers";
/** The JSON reply of a call that does not stream. Its bytes are the reply, which has no such type. */
export const REPLY = "turnpike.reply";

// With their type in their bytes, these events survive a policy that saves or rebuilds every event as JSON.
const UPLOADED_BYTES = Buffer.from(JSON.stringify({ type: UPLOADED }));
const HEADERS_BYTES = Buffer.from(JSON.stringify({ type: HEADERS }));

export interface EventJson {
  readonly type: string;
  readonly [field: string]: unknown;
}

/** Where a response came from. */
export interface Origin {
  readonly account: Account;
  /** As it went to account selection. */
  readonly model: string;
}

/** What an event carries besides its bytes. A changed copy keeps them. */
export interface EventFacts {
  readonly origin?: Origin | undefined;
  readonly answeredLocally?: boolean | undefined;
  readonly steering?: Steering | undefined;
  readonly borrowedBy?: string | undefined;
  readonly headers?: HeaderMap;
  readonly failure?: TurnFailure;
}

/** One server event: its type, its kind and the bytes it came as. The JSON is read only when someone asks. */
export class TurnEvent {
  readonly type: string;
  readonly kind: EventKind;
  readonly bytes: Buffer;
  readonly #facts: EventFacts | undefined;
  #fields: JsonObject | undefined;
  #response: JsonObject | undefined;

  static readonly uploaded: TurnEvent = new TurnEvent(UPLOADED, "out-of-band", UPLOADED_BYTES);

  private constructor(type: string, kind: EventKind, bytes: Buffer, facts?: EventFacts) {
    this.type = type;
    this.kind = kind;
    this.bytes = bytes;
    this.#facts = facts;
  }

  /** @throws TurnFailure when the bytes are no event. */
  static fromBytes(bytes: Buffer): TurnEvent {
    try {
      const { type, kind } = readEventType(bytes);
      return new TurnEvent(type, kind, bytes);
    } catch (error) {
      throw malformed(error);
    }
  }

  /** Give `kind` only to depart from the type's own, as for an `error` that does not end the turn. */
  static of(json: EventJson, kind: EventKind = kindOf(json.type)): TurnEvent {
    return new TurnEvent(json.type, kind, Buffer.from(JSON.stringify(json)));
  }

  static ofHeaders(headers: HeaderMap): TurnEvent {
    return new TurnEvent(HEADERS, "out-of-band", HEADERS_BYTES, { headers });
  }

  static ofReply(body: Buffer): TurnEvent {
    return new TurnEvent(REPLY, "terminal", body);
  }

  /** Whether the event ends a response that a later turn can follow. An incomplete one is such an ending too. */
  get isAnswer(): boolean {
    return this.type === "response.completed" || this.type === "response.incomplete";
  }

  /** Set on a `HEADERS` event. */
  get headers(): HeaderMap | undefined {
    return this.#facts?.headers;
  }

  /** Set on a terminal event that stands for a failure. */
  get failure(): TurnFailure | undefined {
    return this.#facts?.failure;
  }

  /** Set by `selectAccount` on the preamble and the terminal event. */
  get origin(): Origin | undefined {
    return this.#facts?.origin;
  }

  /** Whether the gateway made this ending itself. No upstream holds such a response, and it says nothing about one. */
  get answeredLocally(): boolean {
    return this.#facts?.answeredLocally === true;
  }

  /** Set on a terminal event after which a steer or an inject is still open. */
  get steering(): Steering | undefined {
    return this.#facts?.steering;
  }

  /** The id of the turn that got this preamble or ending from a fork or a cache, and so is not charged for it. */
  get borrowedBy(): string | undefined {
    return this.#facts?.borrowedBy;
  }

  /** The event's fields, still as bytes. */
  get fields(): JsonObject {
    try {
      // An event can echo a request some levels further down, so a request's depth limit does not apply.
      this.#fields ??= new JsonObject(scanFields(this.bytes, Number.POSITIVE_INFINITY));
      return this.#fields;
    } catch (error) {
      throw malformed(error);
    }
  }

  /** The response object of a preamble or terminal event, or the body of a reply. */
  get response(): JsonObject | undefined {
    this.#response ??= this.type === REPLY ? this.fields : this.fields.object("response");
    return this.#response;
  }

  get responseId(): string | undefined {
    const id = this.response?.get("id");
    return typeof id === "string" ? id : undefined;
  }

  /** Parses one field. */
  get<Value = unknown>(key: string): Value | undefined {
    return this.fields.get<Value>(key);
  }

  /** A copy with these fields set, or removed where the value is `undefined`. The type cannot change. */
  with(changes: Readonly<Record<string, unknown>>): TurnEvent {
    return new TurnEvent(this.type, this.kind, this.fields.with(changes).bytes(), this.#facts);
  }

  withResponse(response: JsonObject): TurnEvent {
    const fields = this.type === REPLY ? response : this.fields.withRaw("response", () => response.chunks());
    const event = new TurnEvent(this.type, this.kind, fields.bytes(), this.#facts);
    event.#response = response;
    return event;
  }

  withFailure(failure: TurnFailure): TurnEvent {
    return new TurnEvent(this.type, "terminal", this.bytes, { ...this.#facts, failure });
  }

  /** A copy with the same bytes that also carries these facts. */
  withFacts(facts: EventFacts): TurnEvent {
    const event = new TurnEvent(this.type, this.kind, this.bytes, { ...this.#facts, ...facts });
    event.#fields = this.#fields;
    event.#response = this.#response;
    return event;
  }

  /** Parses the whole event. */
  toJSON(): EventJson {
    return JSON.parse(String(this.bytes));
  }
}

function malformed(cause: unknown): TurnFailure {
  // The scanner's own message can name a key, and this one is logged.
  const message = "The upstream sent an event that is not well-formed JSON with a type.";
  return new TurnFailure({ blame: "upstream", phase: "response", reason: "protocol", message, cause });
}
