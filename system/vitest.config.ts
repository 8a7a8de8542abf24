import { fileURLToPath } from "node:url";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import rootConfig from "../vitest.config.js";

const ON_EACH_SERVER = ["system/redis-*.test.ts", "system/replicas.test.ts"];

const common = { ...rootConfig, root: fileURLToPath(new URL("..", import.meta.url)) };

function project(test: TestProjectInlineConfiguration["test"]): TestProjectInlineConfiguration {
  return { ...common, test: { testTimeout: 120_000, hookTimeout: 600_000, ...test } };
}

export default defineConfig({
  ...common,
  test: {
    projects: [
      // Each file starts several large programs.
      project({ name: "system", include: ["system/*.test.ts"], exclude: ON_EACH_SERVER, fileParallelism: false }),
      // These mostly wait, so three run side by side.
      ...["redis", "valkey"].map((name) =>
        project({
          name,
          include: ON_EACH_SERVER,
          env: { TURNPIKE_TEST_SERVER: name },
          maxWorkers: 3,
          sequence: { groupOrder: 1 },
        }),
      ),
    ],
  },
});
