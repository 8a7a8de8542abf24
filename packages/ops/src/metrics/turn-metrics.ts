import {
  type FailureSummary,
  isUnpriced,
  type RefusalSummary,
  type TurnObserver,
  type TurnSummary,
} from "@turnpike/core";
import { RefusalCodes, refusalOf } from "../refusal-codes.js";
import { wasSaved } from "../was-saved.js";
import { Durations, LabelledSums } from "./accumulators.js";
import { type Family, family } from "./family.js";

const TOKEN_KINDS = ["input", "cached", "output", "reasoning"] as const;

/** Counts turns. Each label is an account's id or comes from a closed set, so no client can add a series. */
export class TurnMetrics implements TurnObserver {
  readonly #turns = new LabelledSums();
  readonly #failures = new LabelledSums();
  readonly #refusals = new LabelledSums();
  readonly #refusalCodes = new RefusalCodes();
  readonly #attempts = new LabelledSums();
  readonly #sends = new LabelledSums();
  readonly #tokens = new LabelledSums();
  readonly #firstOutput = new Durations();
  readonly #duration = new Durations();
  #saved = 0;
  #unpriced = 0;
  #estimated = 0;
  #cost = 0;
  #waitedMs = 0;

  constructor() {
    // `rate()` misses the first increase of a series that was not there before.
    for (const outcome of ["completed", "incomplete", "failed", "cancelled"]) {
      for (const via of ["websocket", "http"]) this.#turns.add(outcome, via, 0);
    }
    this.#failures.add("gateway", "internal", 0);
    this.#refusals.add("503", "gateway_overloaded", 0);
  }

  ended(summary: TurnSummary): void {
    const { failure, tokens, accountId } = summary;
    // Clients poll this, which would water down the share of turns that fail.
    if (summary.call === "usage" && !failure) return;
    this.#turns.add(summary.outcome, summary.via, 1);
    if (failure) this.#failures.add(failure.blame, failure.reason, 1);
    const refusal = refusalOf(summary);
    if (refusal) this.#countRefusal(refusal);
    if (wasSaved(summary)) this.#saved++;
    if (summary.estimated) this.#estimated++;
    this.#waitedMs += summary.waitedMs;
    this.#cost += summary.cost ?? 0;
    for (const attempt of summary.attempts) {
      this.#attempts.add(attempt.accountId ?? "", attempt.failure?.reason ?? "none", 1);
      if (attempt.body) this.#sends.add(attempt.socket ?? "none", attempt.body, 1);
    }
    if (isUnpriced(summary)) this.#unpriced++;
    if (tokens.total > 0) {
      for (const kind of TOKEN_KINDS) this.#tokens.add(accountId ?? "", kind, tokens[kind]);
    }
    if (summary.call !== "create") return;
    this.#duration.add(summary.durationMs);
    if (summary.firstOutputMs !== undefined) this.#firstOutput.add(summary.firstOutputMs);
  }

  refused({ failure }: RefusalSummary): void {
    this.#countRefusal(failure);
  }

  #countRefusal(failure: FailureSummary): void {
    const status = failure.status ?? (failure.blame === "client" ? 400 : 500);
    this.#refusals.add(String(status), this.#refusalCodes.of(failure), 1);
  }

  families(): Family[] {
    return [
      family("turnpike_turns_total", "Turns that ended.", this.#turns.samples("outcome", "via")),
      family("turnpike_saved_turns_total", "Turns that were answered although an attempt failed.", this.#saved),
      family("turnpike_turn_failures_total", "Failures that clients saw.", this.#failures.samples("blame", "reason")),
      family("turnpike_refusals_total", "What the gateway itself refused.", this.#refusals.samples("status", "code")),
      family("turnpike_attempts_total", "Attempts, by why they failed.", this.#attempts.samples("account", "reason")),
      family("turnpike_sends_total", "Request bodies that went upstream.", this.#sends.samples("socket", "body")),
      family("turnpike_tokens_total", "Tokens that were used.", this.#tokens.samples("account", "kind")),
      family("turnpike_cost_total", "The cost of priced turns, by the config's prices or list prices.", this.#cost),
      family("turnpike_unpriced_turns_total", "Turns that used a model, tier or tool without a price.", this.#unpriced),
      family("turnpike_estimated_turns_total", "Turns whose tokens were worked out from sizes.", this.#estimated),
      family(
        "turnpike_wait_seconds_total",
        "Time that turns waited for an account, their client's limits or a busy process.",
        this.#waitedMs / 1000,
      ),
      this.#firstOutput.family("turnpike_first_output_seconds", "Time from a create's start to its first output."),
      this.#duration.family("turnpike_turn_duration_seconds", "Time from a create's start to its end."),
    ];
  }
}
