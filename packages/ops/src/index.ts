export { type Admin, type AdminOptions, createAdmin } from "./admin/create-admin.js";
export { createLogger, type LoggerOptions, type LogLevel } from "./logs/create-logger.js";
export { logTurns } from "./logs/log-turns.js";
export { createMetrics, type Metrics, type MetricsOptions } from "./metrics/create-metrics.js";
export { startTracing, type Tracing, type TracingOptions } from "./traces/start-tracing.js";
export { traceTurns } from "./traces/trace-turns.js";
