export { defaultPipeline } from "./default-pipeline.js";
export { createEndpoints, type Endpoints } from "./endpoints.js";
export { createFetch } from "./fetch.js";
export type { EndpointOptions, EndpointSettings } from "./options.js";
export type { PipelineParts } from "./pipeline-parts.js";
export { createPipelineState } from "./pipeline-state.js";
export { limitUnauthenticated } from "./unauthenticated.js";
