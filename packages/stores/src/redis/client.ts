import { Redis } from "ioredis";
import { tlsOf } from "./url.js";

const TIMEOUT_MS = 2000;
const RECONNECT_MS = 500;

/** A client that fails fast while Redis is down, and keeps trying to connect. Call `connect` to start it. */
export function createRedisClient(url: string): Redis {
  return new Redis(url, {
    tls: tlsOf(url),
    lazyConnect: true,
    // By default ioredis queues commands while it is down, sends unanswered ones again, and waits without limit.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    autoResubscribe: false,
    maxRetriesPerRequest: 0,
    commandTimeout: TIMEOUT_MS,
    connectTimeout: TIMEOUT_MS,
    disconnectTimeout: 100,
    retryStrategy: () => RECONNECT_MS,
    // A handoff would swap the socket unseen, and changes could be missed.
    maintNotifications: "disabled",
    protocol: 3,
  });
}
