export { sendOverSse } from "./sse-transport.js";
