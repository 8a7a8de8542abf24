export { sseTransport } from "./sse-transport.js";
