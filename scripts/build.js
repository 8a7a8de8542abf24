import { run } from "./run.js";

run("turbo", ["run", "build"], { env: { TURBO_TELEMETRY_DISABLED: "1", TURBO_TELEMETRY_MESSAGE_DISABLED: "1" } });
run("tsc", ["--project", "tsconfig.build.json"]);
await import("./declarations.js");
await import("./bundle.js");
