import type { RoutedTurn } from "../turn/turn.js";
import type { TurnRequest } from "../turn/turn-request.js";
import { LITE, TURN_STATE } from "./headers.js";
import { LITE_METADATA } from "./upstream-headers.js";

export interface UpstreamBody {
  /** Views of the client's bytes and of history. They are shared, so they must not be written to. */
  readonly chunks: readonly Buffer[];
  readonly byteLength: number;
}

/**
 * The body for the connection that a transport holds. `lastResponseId` is what that socket last completed.
 * The attempt's record learns whether it is a delta, its size, and the fields that were left out.
 *
 * @throws TurnFailure when the turn follows a response that neither this connection nor the gateway knows.
 */
export function upstreamBody(turn: RoutedTurn, transport: "websocket" | "sse", lastResponseId?: string): UpstreamBody {
  const { account, call } = turn;
  const continued = turn.continuation?.requestFor(turn.request, { accountId: account.id, lastResponseId });
  const chosen = withoutEmptyParent(continued ?? turn.request);
  const prepared = account.prepare(turn.beforeSend?.(chosen) ?? chosen, call);
  const request = transport === "websocket" ? asFrame(prepared, turn) : asPost(prepared, turn);
  const chunks = request.chunks();
  const byteLength = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  turn.record.note({ body: request.previousResponseId === undefined ? "full" : "delta", bodyBytes: byteLength });
  const droppedFields = droppedFieldsOf(turn);
  if (droppedFields.length > 0) turn.record.note({ droppedFields });
  return { chunks, byteLength };
}

function droppedFieldsOf({ account, request, removedFields = [] }: RoutedTurn): string[] {
  const dropped = [...removedFields, ...(account.dropFields?.filter((field) => request.has(field)) ?? [])];
  return !account.stores && request.get("store") === true ? [...dropped, "store"] : dropped;
}

function withoutEmptyParent(request: TurnRequest): TurnRequest {
  return request.get("previous_response_id") === "" ? request.with({ previous_response_id: undefined }) : request;
}

function asFrame(request: TurnRequest, { headers }: RoutedTurn): TurnRequest {
  const changes: Record<string, unknown> = { stream_id: undefined, background: undefined };
  if (request.get("type") !== "response.create") changes.type = "response.create";
  if (request.get("stream") !== true) changes.stream = undefined;
  if (headers[TURN_STATE] !== undefined || headers[LITE] !== undefined) {
    const fromHeaders = { [TURN_STATE]: headers[TURN_STATE], [LITE_METADATA]: headers[LITE] };
    changes.client_metadata = { ...fromHeaders, ...request.get<object>("client_metadata") };
  }
  return request.with(changes);
}

function asPost(request: TurnRequest, { call }: RoutedTurn): TurnRequest {
  const changes: Record<string, unknown> = { type: undefined, stream_id: undefined, generate: undefined };
  if (call.kind === "create" && call.streams && request.get("stream") !== true) changes.stream = true;
  return request.with(changes);
}
