import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  // Workspace packages resolve to their source, so a test never runs a stale build.
  ssr: { resolve: { conditions: ["turnpike-source", "node"] } },
  test: {
    include: ["{packages,apps}/*/src/**/*.test.ts", "{test,examples,bench}/**/*.test.ts"],
    // Many tests wait on sockets and timers, so one worker a core would leave the cores idle.
    maxWorkers: availableParallelism() + 1,
    // Only a test that hangs meets these, however slow the machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
