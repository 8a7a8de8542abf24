export { SocketCache } from "./socket-cache.js";
export { sendOverWebSocket } from "./websocket-transport.js";
