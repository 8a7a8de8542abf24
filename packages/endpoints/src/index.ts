export type { Authenticate, Caller } from "./authenticate.js";
export { createEndpoints, type Endpoints } from "./endpoints.js";
export { createFetch } from "./fetch.js";
export { limitUnauthenticated } from "./limits/unauthenticated.js";
export type { EndpointOptions, EndpointSettings } from "./options.js";
