export * from "@turnpike/testkit";
export { type TestPipeline, type TestPipelineOptions, testPipeline } from "./test-pipeline.js";
