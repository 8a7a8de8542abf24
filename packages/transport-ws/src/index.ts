export { SocketCache } from "./socket-cache.js";
export { webSocketTransport } from "./websocket-transport.js";
