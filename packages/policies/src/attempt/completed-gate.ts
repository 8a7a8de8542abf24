import {
  arrayOf,
  classifyEvent,
  contentOf,
  type Policy,
  REPLY,
  type RoutedTurn,
  relay,
  renderFailure,
  type Turn,
  TurnEvent,
  TurnFailure,
} from "@turnpike/core";
import { Observable } from "rxjs";
import { checkContextUsed } from "./check-context-used.js";

/**
 * Lets exactly one terminal event through, and makes every other ending a failure.
 *
 * - A stream that ends without a terminal event fails.
 * - `error` and `response.failed` are classified and raised. A `response.failed` that is the request's own fault
 *   is passed on instead, since Codex acts on its code.
 * - `response.incomplete` is a real ending, and is passed on.
 * - A response that completes with no output and no usage fails, once a turn, if another account can be asked.
 * - An empty or missing `output` is filled from the items that were streamed.
 *
 * Place it inside `noReplayAfterOutput`.
 */
export function completedGate<T extends Turn = Turn>(): Policy<T> {
  return (next) => (turn) =>
    new Observable((subscriber) => {
      const itemsDone: TurnEvent[] = [];
      relay(next, turn, subscriber, {
        skipsDeltas: true,
        next: (event) => {
          if (event.kind !== "terminal") {
            if (event.type === "response.output_item.done") itemsDone.push(event);
            else if (event.type === "response.created") checkContextUsed(event, turn);
            return subscriber.next(event);
          }
          const ending = judge(event, turn, itemsDone);
          if (isEmptyResponse(ending) && canAskAnother(turn)) throw emptyResponse();
          subscriber.next(ending);
          subscriber.complete();
        },
        complete: () => {
          const message = "The upstream ended the stream without a terminal event.";
          subscriber.error(new TurnFailure({ blame: "socket", phase: "response", reason: "broken", message }));
        },
      });
    });
}

function judge(event: TurnEvent, turn: Turn, itemsDone: readonly TurnEvent[]): TurnEvent {
  if (event.failure) return event;
  if (event.type === REPLY) return turn.call.responseId === undefined ? event : withSafeError(event);
  if (event.type === "response.done") return judge(namedByStatus(event), turn, itemsDone);
  if (event.isAnswer) return withOutput(event, itemsDone);
  // To read a stored response that once failed is no failure.
  if (event.type === "response.failed" && turn.call.kind === "retrieve") return withSafeError(event);
  const failure = classifyEvent(event);
  if (failure.original && failure.reason === "refused") return renderFailure(failure).frame();
  throw failure;
}

/** A stored response's error can name the account, so it is told as it would have been when it happened. */
function withSafeError(event: TurnEvent): TurnEvent {
  const { response } = event;
  const error = response?.get("error");
  if (!response || !error) return event;
  const { details, code, message } = classifyEvent(TurnEvent.of({ type: "response.failed", response: { error } }));
  return event.withResponse(response.with({ error: details ?? { code, message } }));
}

/** No output and no usage is an upstream fault: a model that chose to say nothing still reports its usage. */
function isEmptyResponse({ type, response, answeredLocally, steering }: TurnEvent): boolean {
  if (type !== "response.completed" || answeredLocally || steering) return false;
  return contentOf(response?.raw("output")).length === 0 && !response?.get("usage");
}

function canAskAnother(turn: Turn & Partial<RoutedTurn>): boolean {
  const { call, request, record } = turn;
  if (call.kind !== "create" || request.isPrewarm || request.isBackground || !record.canSend) return false;
  return !record.attempts.some(({ failure }) => failure?.reason === "empty_response") && turn.canMove?.() === true;
}

function emptyResponse(): TurnFailure {
  const message = "The upstream completed the response with no output and no usage.";
  return new TurnFailure({ blame: "upstream", phase: "response", reason: "empty_response", message });
}

/** Renames `response.done`, which stands for any ending, since no client but the pi agent understands it. */
function namedByStatus(done: TurnEvent): TurnEvent {
  const status = done.response?.get("status") ?? "completed";
  const type = status === "completed" || status === "incomplete" ? `response.${status}` : "response.failed";
  return TurnEvent.fromBytes(done.fields.with({ type }).bytes());
}

/** The SDK's stream helper and the agents SDK read the answer from the terminal event alone. */
function withOutput(event: TurnEvent, itemsDone: readonly TurnEvent[]): TurnEvent {
  const { response } = event;
  if (!response) return event;
  const output = response.raw("output");
  if (contentOf(output).length > 0 || (itemsDone.length === 0 && output?.at(-1) === 0x5d)) return event;
  const items = itemsDone
    .map((done, arrival) => ({ index: done.get<number>("output_index") ?? arrival, item: done.fields.raw("item") }))
    .sort((one, other) => one.index - other.index)
    .flatMap(({ item }) => item ?? []);
  return event.withResponse(response.withRaw("output", () => arrayOf(items)));
}
