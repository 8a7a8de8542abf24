import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../json.js";
import { errorObject, type MockError } from "./errors.js";
import type { Point, RequestFault } from "./fault-script.js";
import { newId } from "./ids.js";
import type { RequestRecord } from "./records.js";
import type { Answer } from "./settings.js";
import type { Wire } from "./wire.js";

export type ErrorForm = "status" | "flat" | "failed";

/** A peer may drop unread bytes when a reset arrives, so it first gets this long to read them. */
const READ_GRACE_MS = 30;

/** One request being answered: what the model's stream and the faults both act on. */
export class Exchange {
  readonly record: RequestRecord;
  readonly lane: string | undefined;
  /** What `faults.answer` lays over the model's answer. */
  readonly scripted: Answer = {};
  wire: Wire;
  faults: RequestFault[] = [];
  /** The response object, as last sent. */
  response: Json | undefined;
  callsTools = false;
  deflate = true;
  stopReason: "interrupted" | "steered" | undefined;
  readonly #laneField: string;
  #sequenceNumber = 0;
  #wake: (() => void) | undefined;

  constructor(record: RequestRecord, wire: Wire, lane?: string) {
    this.record = record;
    this.wire = wire;
    this.lane = lane;
    this.#laneField = lane === undefined ? "" : `,"stream_id":${JSON.stringify(lane)}`;
  }

  get over(): boolean {
    return this.record.outcome !== "running";
  }

  nextSequenceNumber(): number {
    return this.#sequenceNumber++;
  }

  /** `unclosedJson` lacks its last brace, so that a repeated event is serialised only once. */
  sendUnclosed(type: string, unclosedJson: string): void {
    this.#send(type, `${unclosedJson},"sequence_number":${this.#sequenceNumber++}${this.#laneField}}`);
  }

  send(event: Json): void {
    this.sendUnclosed(event.type, JSON.stringify(event).slice(0, -1));
  }

  /** Sends an event outside the response's sequence. */
  sendExtra(event: Json | string): void {
    if (typeof event === "string") this.#send("message", event);
    else this.#send(event.type, JSON.stringify({ ...event, stream_id: this.lane }));
  }

  /** Runs the faults scripted for `point`. Each strikes once. */
  async reach(point: Point): Promise<void> {
    const due = this.faults.filter((fault) => fault.after === point);
    if (due.length === 0) return;
    this.faults = this.faults.filter((fault) => fault.after !== point);
    this.wire.flush();
    for (const fault of due) {
      if (this.over && point !== "terminal") return;
      await fault.run(this);
      this.wire.flush();
    }
  }

  /** Waits for `promise`, or less if the response is cancelled or stopped. */
  wait(promise: Promise<unknown>): Promise<void> {
    if (this.record.cancelled || this.stopReason) return Promise.resolve();
    return new Promise((resolve) => {
      this.#wake = resolve;
      promise.then(() => resolve());
    });
  }

  stopEarly(reason: "interrupted" | "steered"): void {
    this.stopReason = reason;
    this.#wake?.();
  }

  finish(outcome: RequestRecord["outcome"]): void {
    if (!this.over) this.record.outcome = outcome;
  }

  cancel(): void {
    if (!this.over) this.record.cancelled = true;
    this.finish("cancelled");
    this.#wake?.();
  }

  refuse(error: MockError): void {
    this.finish("refused");
    this.fail(error, "status");
  }

  fail(error: MockError, form: ErrorForm): void {
    this.finish("failed");
    this.record.error = error;
    const details = errorObject(error);
    if (form === "failed") {
      const id = this.record.responseId ?? newId("resp");
      const failure = { ...details, code: details.code ?? details.type };
      this.response = { id, object: "response", output: [], ...this.response, status: "failed", error: failure };
      this.send({ type: "response.failed", response: this.response });
    } else if (form === "flat") {
      this.send({ ...details, type: "error", code: details.code ?? details.type });
    } else if (!this.wire.refuse?.(error)) {
      this.sendExtra({ type: "error", status: error.status, error: details, headers: error.headers });
    }
    this.wire.flush();
  }

  close(code: number): void {
    this.finish("broken");
    this.wire.close(code);
  }

  async reset(): Promise<void> {
    this.finish("broken");
    if (this.record.sentBytes > 0) await sleep(READ_GRACE_MS);
    this.wire.reset();
  }

  async goHalfOpen(): Promise<void> {
    this.wire.stopReading?.();
    if (!this.over) await this.wait(new Promise(() => {}));
  }

  #send(type: string, json: string): void {
    this.record.sentBytes += json.length;
    this.wire.send(type, json, this.deflate);
  }
}
