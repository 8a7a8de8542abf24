export { SocketCache, type SocketCacheOptions } from "./socket-cache.js";
export { type WebSocketTransportOptions, webSocketTransport } from "./websocket-transport.js";
