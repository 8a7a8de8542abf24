import { Clock } from "../clock.js";
import type { CreatePlan, SocketSchedule } from "./schedule.js";

/** One `response.create` and its successors. Its name, such as `x1`, begins every id and input that belongs to it. */
export interface Create {
  readonly name: string;
  readonly plan: CreatePlan;
  /** The user inputs that the client means the model to see. */
  readonly meant: readonly string[];
  hasMetFault: boolean;
  eventsSeen: number;
}

/** The fields of any frame or event that the simulation reads or writes. */
export interface Message {
  readonly type: string;
  readonly stream_id?: string | undefined;
  readonly input?: readonly { readonly role?: string; readonly text: string }[];
  readonly previous_response_id?: string | undefined;
  readonly response_id?: string;
  readonly response?: { readonly id: string; readonly [field: string]: unknown };
  readonly steer?: Pick<Message, "input" | "previous_response_id"> & { readonly id?: string };
  readonly error?: { readonly code: string; readonly message?: string };
  /** The simulated upstream's own: the response that an event is of, and the inputs that it says have been used. */
  readonly from?: string;
  readonly uses?: readonly string[];
  readonly [field: string]: unknown;
}

/** The simulation's own record of a run on sockets. */
export class SocketWorld {
  readonly schedule: SocketSchedule;
  readonly clock = new Clock();
  readonly creates = new Map<string, Create>();
  /** What the run has covered. */
  readonly happened: string[] = [];
  /** Every frame, in order, for the report of a broken promise. */
  readonly #trace: string[] = [];
  violation: string | undefined;

  constructor(schedule: SocketSchedule) {
    this.schedule = schedule;
  }

  trace(who: string, { type, from, response_id, previous_response_id, error }: Message): void {
    this.#trace.push(`${who} ${type} ${from ?? response_id ?? previous_response_id ?? ""} ${error?.code ?? ""}`.trim());
  }

  broke(promise: 1 | 3 | 4 | 5, how: string): void {
    this.violation ??= `Promise ${promise} is broken: ${how}.\n  ${this.#trace.join("\n  ")}`;
  }
}

export function createNameOf(idOrInput: string): string {
  return idOrInput.split("-")[0] as string;
}

export function userInputs(input: Message["input"] = []): string[] {
  return input.filter(({ role }) => role === "user").map(({ text }) => text);
}
