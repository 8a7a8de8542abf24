export { type SseTransportOptions, sseTransport } from "./sse-transport.js";
