export * from "./default-pipeline.js";
export { createEndpoints, type EndpointStats, type Endpoints } from "./endpoints.js";
export { createFetch, type FetchOptions } from "./fetch.js";
export type { EndpointOptions, EndpointSettings } from "./options.js";
