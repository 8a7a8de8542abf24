import { setTimeout as sleep } from "node:timers/promises";
import type { Gate } from "../gate.js";
import type { Json } from "../json.js";
import type { HeaderMap, MockError } from "./errors.js";
import type { ErrorForm } from "./exchange.js";
import type { HandshakeFault, Point, RequestFault } from "./fault-script.js";
import type { CallKind } from "./records.js";
import type { Answer } from "./settings.js";

const FLOOD_DELTA_BYTES = 64 * 1024;

const at = (after: Point, run: RequestFault["run"]): RequestFault => ({ target: "request", after, run });
const onHandshake = (run: HandshakeFault["run"]): HandshakeFault => ({ target: "handshake", run });
const until = (end: number | Gate): Promise<void> =>
  typeof end === "number" ? sleep(end, undefined, { ref: false }) : end.pass();

/**
 * Faults for `account.once`, `account.times` and `account.always`. They work on both transports unless noted, and
 * strike after the `Point` given, by default `request`. Lasting conditions (size, age and concurrency limits, pings,
 * slow reading, fragments) are `AccountSettings`.
 *
 * @example
 * a.once(faults.reset("preamble"));
 * a.always(faults.error(errors.spent()), (request) => request.body.model === "large");
 * a.once([faults.answer({ toolCalls: [{ name: "ls" }] }), faults.close("toolCallDone")]);
 * a.always(faults.refuseHandshake({ status: 400 }), (handshake) => handshake.deflateOffered);
 */
export const faults = {
  /** Drops the connection with a TCP reset. */
  reset: (after: Point = "request"): RequestFault => at(after, (exchange) => exchange.reset()),
  /** Ends cleanly, terminal event or not: a close frame with `code`, or the proper end of the HTTP body. */
  close: (after: Point = "request", code = 1000): RequestFault => at(after, (exchange) => exchange.close(code)),
  /** Says nothing more, but still answers pings, interrupts and steers. */
  stall: (after: Point = "request"): RequestFault => at(after, (exchange) => exchange.wait(new Promise(() => {}))),
  /** Is silent for `end` milliseconds, or until the gate is released, and then goes on. */
  hold: (end: number | Gate, after: Point = "request"): RequestFault =>
    at(after, (exchange) => exchange.wait(until(end))),
  /** Says nothing more and stops reading, so pings go unanswered, but keeps TCP open. */
  halfOpen: (after: Point = "terminal"): RequestFault => at(after, (exchange) => exchange.goHalfOpen()),
  /**
   * Ends with an error. The form `status` (default) is an HTTP status, or an error frame on a socket or once the stream
   * has begun; `flat` is a stream `error` without a status; `failed` is `response.failed`.
   */
  error: (
    error: MockError,
    { after = "request", as = "status" }: { after?: Point; as?: ErrorForm } = {},
  ): RequestFault => at(after, (exchange) => exchange.fail(error, as)),
  /** Sends extra events; a string goes as it is, JSON or not. After `terminal`, a socket speaks out of turn. */
  events: (events: (Json | string)[], after: Point = "request"): RequestFault =>
    at(after, (exchange) => {
      for (const event of events) exchange.sendExtra(event);
    }),
  /** Adds HTTP response headers. On a socket they come first, in a `response.metadata` event. */
  headers: (headers: HeaderMap): RequestFault => at("request", (exchange) => exchange.wire.addHeaders(headers)),
  /** Lays `answer` over the model's: `{ emptyTerminalOutput: true }`, say. Any content replaces all of the model's. */
  answer: (answer: Answer): RequestFault => at("request", (exchange) => void Object.assign(exchange.scripted, answer)),
  /** Answers with `mebibytes` of deltas, as fast as they are read. See the request's `sentBytes` and `backpressured`. */
  flood: (mebibytes: number): RequestFault =>
    faults.answer({
      deltas: {
        count: Math.ceil((mebibytes * 2 ** 20) / FLOOD_DELTA_BYTES),
        bytes: FLOOD_DELTA_BYTES,
        omitFromDone: true,
      },
      deflate: false,
    }),
  /** Sends a masked frame, which RFC 6455 forbids a server. Does nothing over HTTP. */
  maskedFrame: (after: Point = "request"): RequestFault => at(after, (exchange) => exchange.wire.sendMasked?.()),
  /** Aims a fault at a side call, which otherwise meets none: `onCall("token", faults.hold(gate))`. */
  onCall: (kind: CallKind, fault: RequestFault): RequestFault => ({ ...fault, target: kind }),

  /** Refuses the upgrade with any status, body and headers. */
  refuseHandshake: (error: MockError): HandshakeFault => onHandshake((upgrade) => upgrade.refuse(error)),
  /** Resets the connection in place of an answer. */
  resetHandshake: (): HandshakeFault => onHandshake((upgrade) => upgrade.reset()),
  /** Leaves the upgrade unanswered: for good, for `end` milliseconds, or until the gate is released. */
  stallHandshake: (end?: number | Gate): HandshakeFault =>
    onHandshake(() => (end === undefined ? new Promise(() => {}) : until(end))),
  /** Answers an offer of deflate with this `sec-websocket-extensions`. An upgrade without the offer works. */
  badExtension: (answer = "permessage-deflate; unknown_parameter"): HandshakeFault =>
    onHandshake((upgrade) => upgrade.answerExtension(answer)),
};
