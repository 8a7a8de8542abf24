import assert from "node:assert/strict";
import { classifyEvent, type Handler, type RoutedTurn, TurnFailure } from "@turnpike/core";
import { tap } from "rxjs";
import { type Watched, watch } from "../fakes/collect.js";
import { type FakeAccountOptions, fakeAccount, routedTurnFor } from "../fakes/turns.js";
import type { Json } from "../json.js";
import type { MockAccount } from "../mock/account.js";
import type { MockUpstream } from "../mock/upstream.js";
import { waitFor } from "../wait-for.js";

/** One transport in front of a mock upstream of its own. */
export class Rig {
  readonly transport: Handler<RoutedTurn>;
  readonly mock: MockUpstream;
  readonly upstream: MockAccount;
  readonly #timeoutMs: number;
  readonly #sent: Watched[] = [];
  readonly #unclassified: unknown[] = [];

  constructor(transport: Handler<RoutedTurn>, mock: MockUpstream, timeoutMs: number) {
    this.transport = transport;
    this.mock = mock;
    this.upstream = mock.account("a");
    this.#timeoutMs = timeoutMs;
  }

  turn(body: Json = {}, changes: FakeAccountOptions = {}): RoutedTurn {
    const { id, baseUrl, apiKey } = this.upstream;
    return routedTurnFor(body, { account: fakeAccount(id, { baseUrl, apiKey, ...changes }) });
  }

  send(turn: RoutedTurn = this.turn()): Watched {
    const error = (thrown: unknown): unknown => thrown instanceof TurnFailure || this.#unclassified.push(thrown);
    const sent = watch(this.transport(turn).pipe(tap({ error })));
    this.#sent.push(sent);
    return sent;
  }

  async run(turn?: RoutedTurn): Promise<Watched> {
    return this.end(this.send(turn));
  }

  async end(sent: Watched): Promise<Watched> {
    await this.until("the turn ends", () => sent.state !== "running");
    assert.equal(this.#unclassified.length, 0, `It raised "${this.#unclassified[0]}", which is not a TurnFailure.`);
    return sent;
  }

  /** A transport may raise a failure, or pass the upstream's error event on for `completedGate` to classify. */
  async failureOf(turn?: RoutedTurn): Promise<Pick<TurnFailure, "blame" | "reason"> | undefined> {
    const { failure: raised, events } = await this.run(turn);
    const error = events.find(({ type }) => type === "error" || type === "response.failed");
    const failure = raised ?? (error && classifyEvent(error));
    return failure && { blame: failure.blame, reason: failure.reason };
  }

  async until(what: string, condition: () => unknown): Promise<void> {
    await waitFor(condition, this.#timeoutMs).catch(() => assert.fail(`Waited in vain until ${what}.`));
  }

  cancelAll(): void {
    for (const sent of this.#sent) sent.cancel();
  }
}
