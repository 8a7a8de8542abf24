import {
  asFailure,
  generates,
  type Logger,
  type Policy,
  type PriceSettings,
  relay,
  summarizeAttempt,
  summarizeFailure,
  summarizeModel,
  type Tokens,
  type Turn,
  type TurnEvent,
  TurnFailure,
  type TurnObserver,
  type TurnSummary,
} from "@turnpike/core";
import { Observable } from "rxjs";
import type { Use } from "./cost.js";
import { estimateTokens, NO_TOKENS, reportedTokens, serviceTierOf } from "./count-tokens.js";
import { PriceTable } from "./prices.js";
import { ToolCallCounter } from "./tool-call-counter.js";

export interface ObserveOptions extends PriceSettings {
  readonly observers: readonly TurnObserver[];
  /** Is told when an observer throws, which never fails the turn. */
  readonly logger?: Logger | undefined;
}

interface Progress {
  outputAt: number | undefined;
  outputEvents: number;
  outputBytes: number;
  readonly toolCalls: ToolCallCounter;
  terminal: TurnEvent | undefined;
  failure: TurnFailure | undefined;
}

/**
 * Gives the observers exactly one summary of each turn, however it ends, and before the client hears of the end.
 * It also holds the chain to one terminal event, whatever policies lie inside it. Place it outermost, so that refusals count.
 */
export function observe({ observers, logger, ...settings }: ObserveOptions): Policy {
  const prices = new PriceTable(settings);
  const tell = (news: (observer: TurnObserver) => void): void => {
    for (const observer of observers) {
      try {
        news(observer);
      } catch (error) {
        logger?.error({ cause: asFailure(error).message }, "A turn observer failed");
      }
    }
  };

  return (next) => (turn) =>
    new Observable((subscriber) => {
      const progress: Progress = {
        outputAt: undefined,
        outputEvents: 0,
        outputBytes: 0,
        toolCalls: new ToolCallCounter(),
        terminal: undefined,
        failure: undefined,
      };
      let hasEnded = false;
      const end = (tellClient?: () => void): void => {
        if (hasEnded) return;
        const summary = summarize(turn, progress, prices);
        hasEnded = true;
        const report = (counted: TurnSummary): void => {
          tell((observer) => observer.ended(counted, turn));
          tellClient?.();
        };
        const claim = turn.record.attempts.at(-1)?.billing?.claim;
        const claimed = summary.tokens.total > 0 ? claim?.(summary.tokens, summary.estimated) : undefined;
        if (claimed) {
          claimed.then(
            (tokens) => report(withTokens(summary, tokens, turn, progress, prices)),
            () => report(summary),
          );
        } else report(summary);
      };
      const fail = (failure: TurnFailure): void => {
        progress.terminal = undefined;
        progress.failure = failure;
        end(() => subscriber.error(failure));
      };
      tell((observer) => observer.started?.(turn));
      relay(next, turn, subscriber, {
        next: (event) => {
          if (hasEnded) return;
          if (event.kind === "output") {
            progress.outputAt ??= turn.record.now();
            progress.outputEvents++;
            progress.outputBytes += event.bytes.length;
            progress.toolCalls.see(event);
          }
          if (event.kind !== "terminal") return subscriber.next(event);
          progress.terminal = event;
          progress.failure = event.failure;
          end(() => {
            subscriber.next(event);
            subscriber.complete();
          });
        },
        error: fail,
        complete: () =>
          fail(
            new TurnFailure({
              blame: "gateway",
              phase: "output",
              message: "A policy ended the turn without a terminal event.",
            }),
          ),
      });
      return end;
    });
}

function summarize(turn: Turn, progress: Progress, prices: PriceTable): TurnSummary {
  const { record } = turn;
  const { terminal, failure, outputAt } = progress;
  const client = record.client ?? turn.client;
  const last = record.attempts.at(-1);
  const model = last?.billing?.model ?? terminal?.origin?.model ?? turn.request.model;
  const { tokens, estimated } = tokensOf(turn, progress);
  const ending = terminal?.type === "response.incomplete" ? "incomplete" : "completed";
  return {
    id: turn.id,
    call: turn.call.kind,
    via: turn.via,
    dialect: turn.dialect,
    connectionId: turn.connectionId,
    clientId: client.id,
    team: client.team,
    forkOf: turn.forkOf,
    accountId: terminal?.origin?.account.id ?? failure?.accountId ?? last?.accountId,
    model: summarizeModel(model),
    askedModel: summarizeModel(turn.request.model),
    startedAt: record.startedAt,
    firstOutputMs: outputAt === undefined ? undefined : outputAt - record.startedAt,
    waitedMs: record.waitedMs,
    durationMs: record.now() - record.startedAt,
    outcome: failure ? "failed" : terminal ? ending : "cancelled",
    failure: failure && summarizeFailure(failure),
    attempts: record.attempts.map(summarizeAttempt),
    tokens,
    estimated,
    ...prices.charge({ model, tokens, ...extrasOf(turn, progress, tokens) }),
  };
}

function withTokens(
  summary: TurnSummary,
  tokens: Tokens,
  turn: Turn,
  progress: Progress,
  prices: PriceTable,
): TurnSummary {
  const { model, estimated, tokens: all } = summary;
  const { listPriced: _listPriced, unpriced: _unpriced, ...facts } = summary;
  // Hosted calls are charged with the final usage, which only one turn gets to count.
  const extras = extrasOf(turn, progress, tokens);
  const use = { model, tokens, contextTokens: all.input, ...extras, ...(estimated && { toolCalls: undefined }) };
  return { ...facts, tokens, estimated: estimated && tokens.total > 0, ...prices.charge(use) };
}

function extrasOf({ request }: Turn, { terminal, toolCalls }: Progress, tokens: Tokens): Partial<Use> {
  if (tokens.total === 0) return {};
  return { serviceTier: serviceTierOf(request, terminal), toolCalls: toolCalls.total(terminal) };
}

function tokensOf({ record, request, call }: Turn, progress: Progress): { tokens: Tokens; estimated: boolean } {
  const last = record.attempts.at(-1);
  // To fetch a response again costs nothing, unless its tokens were still to be counted.
  const counts = generates(call) || last?.billing !== undefined;
  const reported = counts && progress.terminal ? reportedTokens(progress.terminal) : undefined;
  if (reported) return { tokens: reported, estimated: false };
  // This includes a background create, whose input is charged at once, whether or not anyone reads the response.
  const ranUnseen = generates(call) && last?.bodyBytes !== undefined && !last.failure;
  const modelRan = last?.outputAt !== undefined || ranUnseen;
  if (!counts || !modelRan || request.isPrewarm) return { tokens: NO_TOKENS, estimated: false };
  return { tokens: estimateTokens(request, progress.outputEvents, progress.outputBytes), estimated: true };
}
