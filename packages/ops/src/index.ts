export { type Admin, createAdmin } from "./admin/create-admin.js";
export { createLogger } from "./logs/create-logger.js";
export { logTurns } from "./logs/log-turns.js";
export { createMetrics, type Metrics } from "./metrics/create-metrics.js";
export { startTracing, type Tracing } from "./traces/start-tracing.js";
export { traceTurns } from "./traces/trace-turns.js";
