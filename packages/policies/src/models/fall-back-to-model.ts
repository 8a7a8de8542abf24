import {
  type Handler,
  hasConversation,
  type Policy,
  type Turn,
  type TurnEvent,
  type TurnFailure,
} from "@turnpike/core";
import { catchError, defer, type Observable, tap, throwError } from "rxjs";
import { findRule, type ModelRule, mayUseModel } from "./model-rule.js";

/** On this code a client sends its whole conversation, which another account can then serve. */
const PARENT_NOT_FOUND = "previous_response_not_found";

/**
 * Applies the first rule that matches a turn's model. `use` sends the turn under another name. `fallback` lists models
 * to try in order when no account can serve it, and skips those that the client's key may not use. The response's
 * `model` says which one answered. If none does, the client is told why the first failed, or why a later
 * one did if that one is worth asking again.
 *
 * A turn does not fall back after output, or when its request is at fault.
 *
 * @example fallBackToModel([{ match: "gpt-5.4", fallback: ["gpt-5.4-mini"] }, { match: "claude-*", use: "gpt-5.4" }])
 */
export function fallBackToModel(rules: readonly ModelRule[]): Policy {
  return (next) => (turn) => {
    const rule = hasConversation(turn.call) ? findRule(rules, turn.request.model) : undefined;
    if (!rule) return next(turn);
    const first = withEffort(rule.use === undefined ? turn : withModel(turn, rule.use), rule.effort);
    const allowed = rule.fallback?.filter((model) => mayUseModel(turn.client, model)) ?? [];
    const others = allowed.filter((model) => model !== first.request.model);
    if (others.length === 0) return next(first);
    return send(next, { ...first, hasFallback: true }).pipe(
      catchError((failure) =>
        isAboutModel(failure) ? tryOthers(next, first, others, failure) : throwError(() => failure),
      ),
    );
  };
}

/** A `retry()` further in that has run out of sends gives its failure as a terminal event. */
function send(next: Handler, turn: Turn): Observable<TurnEvent> {
  return defer(() => next(turn)).pipe(
    tap(({ failure }) => {
      if (failure && isAboutModel(failure) && !turn.record.committed) throw failure;
    }),
  );
}

function tryOthers(next: Handler, turn: Turn, models: readonly string[], first: TurnFailure): Observable<TurnEvent> {
  const [model, ...rest] = models;
  const { record } = turn;
  if (model === undefined || record.committed) return throwError(() => first);
  record.renewSends();
  if (!record.canSend) return throwError(() => first);
  return send(next, { ...withModel(turn, model), hasFallback: rest.length > 0 }).pipe(
    catchError((failure) =>
      record.committed ? throwError(() => failure) : tryOthers(next, turn, rest, moreUseful(first, failure)),
    ),
  );
}

/** The first model's failure, unless the client would stop on it and a later one tells it to try again. */
function moreUseful(first: TurnFailure, later: TurnFailure): TurnFailure {
  if (later.code === PARENT_NOT_FOUND) return later;
  return isLasting(first) && first.code !== PARENT_NOT_FOUND && !isLasting(later) ? later : first;
}

function isLasting({ blame, reason }: TurnFailure): boolean {
  return blame === "client" || reason === "spent" || reason === "no_credit" || reason === "model_unsupported";
}

/** Whether another model could fare better. */
function isAboutModel({ blame, code, reason }: TurnFailure): boolean {
  return blame === "client" ? code === "model_not_found" : blame !== undefined && reason !== "internal";
}

function withModel(turn: Turn, model: string): Turn {
  return { ...turn, request: turn.request.with({ model }) };
}

function withEffort(turn: Turn, effort: string | undefined): Turn {
  if (effort === undefined) return turn;
  const reasoning = { ...turn.request.get<object | null>("reasoning"), effort };
  return { ...turn, request: turn.request.with({ reasoning }) };
}
