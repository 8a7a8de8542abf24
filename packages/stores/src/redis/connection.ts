import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { BATCH_SIZE } from "../backlog.js";
import { EPOCH_KEY, parseVersioned, type SCRIPTS } from "./scripts.js";

export type Argument = string | number;
type Script = (keyCount: number, ...keysAndArguments: Argument[]) => Promise<unknown>;

/**
 * A stretch of time in which Redis answered every command and kept its data. The first failure ends it, and the next
 * connection catches up, so nothing here is retried or queued.
 */
export class RedisConnection {
  readonly startedAt = performance.now();
  /** Names Redis's present data. It changes when Redis comes back empty or is flushed. */
  epoch: string | undefined;
  readonly #redis: Redis;
  readonly #onFailure: (error: unknown) => void;
  #listener: Redis | undefined;
  #ended = false;

  constructor(redis: Redis, onFailure: (error: unknown) => void) {
    this.#redis = redis;
    this.#onFailure = onFailure;
  }

  end(): void {
    this.#ended = true;
    this.#listener?.disconnect();
  }

  /**
   * Subscribes on a second socket, whose loss ends this connection. On one socket, Valkey 9.1 garbles its replies when a
   * script publishes a large message that the caller is to hear itself.
   */
  listen(channel: string, hear: (text: string) => void): Promise<void> {
    return this.call(async (redis) => {
      const listener = redis.duplicate({ retryStrategy: () => null });
      this.#listener = listener;
      listener.on("error", (error) => this.fail(error));
      listener.on("close", () => this.fail(new Error("The connection was closed.")));
      listener.on("message", (_channel, text) => {
        try {
          hear(text);
        } catch {
          this.fail(new Error("Something other than Turnpike published on its channel."));
        }
      });
      await listener.connect();
      await listener.subscribe(channel).catch(({ message }) => {
        throw new Error(message.startsWith("NOPERM") ? `${message}. Add &turnpike:* to the user's ACL.` : message);
      });
    });
  }

  /** A socket that only listens would never notice that it has been cut off. */
  async checkListener(): Promise<void> {
    const listener = this.#listener;
    if (listener?.status === "ready") await this.call(() => listener.ping());
  }

  /** Rejects with an error that is safe to log. */
  async call<Result>(command: (redis: Redis) => Promise<Result>): Promise<Result> {
    if (this.#ended) throw new Error("The connection to Redis has ended.");
    try {
      return await command(this.#redis);
    } catch (error) {
      throw this.fail(new Error(`Redis failed: ${(error as Error).message}`));
    }
  }

  fail(error: unknown): unknown {
    if (!this.#ended) this.#onFailure(error);
    return error;
  }

  script(name: keyof typeof SCRIPTS, keys: readonly string[], values: readonly Argument[]): Promise<unknown> {
    return this.call((redis) => (redis as Redis & Record<typeof name, Script>)[name](keys.length, ...keys, ...values));
  }

  async checkEpoch(): Promise<void> {
    const epoch = (await this.script("epoch", [EPOCH_KEY], [randomUUID()])) as string;
    this.epoch ??= epoch;
    if (epoch !== this.epoch) throw this.fail(new Error("Redis has lost its data."));
  }

  /** The values of a hash that a script wrote, read in pages. */
  async scan<Value>(key: string, take: (value: Value) => void): Promise<void> {
    let cursor = "0";
    do {
      const [next, page] = await this.call((redis) => redis.hscan(key, cursor, "COUNT", 4 * BATCH_SIZE));
      for (let index = 1; index < page.length; index += 2) take(parseVersioned(page[index] as string));
      cursor = next;
    } while (cursor !== "0");
  }
}
