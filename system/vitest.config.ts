import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import rootConfig from "../vitest.config.js";

export default defineConfig({
  ...rootConfig,
  root: fileURLToPath(new URL("..", import.meta.url)),
  test: {
    include: ["system/*.test.ts"],
    // Each file starts several large programs.
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 600_000,
  },
});
