import type { Logger } from "@turnpike/core";
import type { Redis } from "ioredis";
import { Outage } from "../outage.js";
import { repeat } from "../repeat.js";
import { createRedisClient } from "./client.js";
import { RedisConnection } from "./connection.js";
import { SCRIPTS } from "./scripts.js";
import { addressOf } from "./url.js";

const HEARTBEAT_MS = 500;

export interface ConnectionHooks {
  catchUp(connection: RedisConnection): Promise<void>;
  heartbeat(connection: RedisConnection): Promise<void>;
  down(): void;
}

/** Keeps Redis connected, checks it twice a second, and has each new connection catch up on what was missed. */
export class Reconnector {
  /** Absent while Redis is down. */
  connection: RedisConnection | undefined;
  readonly #redis: Redis;
  readonly #outage: Outage;
  #stopHeartbeat: (() => Promise<void>) | undefined;

  constructor(url: string, logger: Logger) {
    this.#outage = new Outage(
      logger,
      { redis: addressOf(url) },
      {
        began: "Redis is failing. Turns go on from local state, and logins are not refreshed until it is back.",
        ended: "Redis works again, and the shared state has caught up.",
      },
    );
    this.#redis = createRedisClient(url);
    for (const [name, lua] of Object.entries(SCRIPTS)) this.#redis.defineCommand(name, { lua });
  }

  get database(): number {
    return this.#redis.options.db ?? 0;
  }

  start(hooks: ConnectionHooks): void {
    const down = (cause: unknown): void => {
      this.#endConnection();
      if (this.#stopHeartbeat) this.#outage.begin(cause);
      hooks.down();
    };
    const reconnect = (cause: unknown): void => {
      down(cause);
      this.#redis.disconnect(true);
    };
    this.#redis.on("error", (error) => (this.#redis.status === "ready" ? reconnect(error) : down(error)));
    this.#redis.on("close", () => down(new Error("The connection was closed.")));
    this.#redis.on("ready", () => void this.#catchUp(new RedisConnection(this.#redis, reconnect), hooks));
    this.#stopHeartbeat = repeat(HEARTBEAT_MS, () =>
      this.attempt(async (connection) => {
        await Promise.all([connection.checkEpoch(), connection.checkListener()]);
        await hooks.heartbeat(connection);
      }),
    );
    // A failure also arrives as an "error" event.
    this.#redis.connect().catch(() => {});
  }

  /** Gives `undefined` if Redis is down or fails meanwhile. What was not written is left to the next catch-up. */
  async attempt<Result>(work: (connection: RedisConnection) => Promise<Result>): Promise<Result | undefined> {
    const { connection } = this;
    try {
      return connection && (await work(connection));
    } catch (error) {
      connection?.fail(error);
      return undefined;
    }
  }

  close(): void {
    void this.#stopHeartbeat?.();
    this.#stopHeartbeat = undefined;
    this.#endConnection();
    this.#redis.disconnect();
  }

  async #catchUp(connection: RedisConnection, hooks: ConnectionHooks): Promise<void> {
    this.connection = connection;
    await this.attempt(async () => {
      await connection.checkEpoch();
      await hooks.catchUp(connection);
      if (this.connection === connection) this.#outage.end();
    });
  }

  #endConnection(): void {
    this.connection?.end();
    this.connection = undefined;
  }
}
