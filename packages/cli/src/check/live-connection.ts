import {
  type Account,
  asFailure,
  type Call,
  type Continuation,
  CREATE,
  classifyEvent,
  createTurn,
  type Handler,
  REPLY,
  type RoutedTurn,
  type TurnEvent,
  TurnFailure,
  TurnRequest,
} from "@turnpike/core";
import { sseTransport, webSocketTransport } from "@turnpike/server";
import { SocketCache } from "@turnpike/transport-ws";
import { lastValueFrom, takeUntil, timer, toArray } from "rxjs";
import type { ProbeContext } from "./finding.js";

/** The point is to see what the upstream makes of a `previous_response_id`, so nothing may check or replace it. */
const UNCHANGED: Continuation = {
  accountId: undefined,
  isPinned: () => false,
  requestFor: (request) => request,
  inFull: () => undefined,
};

export interface Reply {
  readonly events: readonly TurnEvent[];
  /** The terminal event, or the JSON of a call that does not stream. */
  readonly ending: TurnEvent;
}

/** One account over one bare transport, with no retry or repair that could hide what the upstream does. */
export class LiveConnection {
  readonly account: Account;
  readonly transport: "sse" | "websocket";
  readonly #sockets = new SocketCache();
  readonly #handler: Handler<RoutedTurn>;
  readonly #patienceMs: number;

  constructor(account: Account, transport: "sse" | "websocket", context: ProbeContext) {
    this.account = account;
    this.transport = transport;
    this.#handler =
      transport === "sse" ? sseTransport(context) : webSocketTransport({ ...context, sockets: this.#sockets });
    this.#patienceMs = context.timeouts.idleMs;
  }

  async send(body: Record<string, unknown>, call: Call = CREATE): Promise<Reply | TurnFailure> {
    const request = TurnRequest.of(body);
    const turn = createTurn({ request, call, client: { id: "turnpike check" }, connectionId: "check" });
    const sent = this.#handler({ ...turn, account: this.account, continuation: UNCHANGED });
    try {
      const events = await lastValueFrom(sent.pipe(takeUntil(timer(this.#patienceMs)), toArray()));
      const ending = events.find(({ kind }) => kind === "terminal");
      if (ending) return ending.isAnswer || ending.type === REPLY ? { events, ending } : classifyEvent(ending);
      const message = `The stream had no terminal event, by its end or within ${this.#patienceMs} ms.`;
      return new TurnFailure({ blame: "upstream", phase: "response", reason: "protocol", message });
    } catch (error) {
      return asFailure(error);
    }
  }

  close(): void {
    this.#sockets.close();
  }
}

/** A refusal of the request may quote it, so only its status, code and field are shown. */
export function describeFailure({ blame, message, status, code, param }: TurnFailure): string {
  if (blame !== "client") return message;
  return `The upstream refused the request (${[status, code, param].filter(Boolean).join(", ")}).`;
}

export function hasFailed(reply: Reply | TurnFailure): reply is TurnFailure {
  return !("ending" in reply);
}
