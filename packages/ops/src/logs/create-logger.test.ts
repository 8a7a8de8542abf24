import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { describe, expect, it, onTestFinished } from "vitest";

/** Runs a program with `createLogger` in a process of its own, whose stdout is a pipe. */
async function run(program) {
  const resolveDir = import.meta.dirname;
  const contents = `import { createLogger } from "./create-logger.js"; ${program}`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
  });
  const child = spawn(process.execPath, ["--input-type=module", "-e", outputFiles[0].text], { cwd: resolveDir });
  onTestFinished(() => void child.kill());
  return { child, exitCode: once(child, "exit").then(([code]) => code) };
}

async function readUntilWarning(child) {
  const kept = [];
  for await (const line of createInterface({ input: child.stdout })) {
    if (line.startsWith('{"level":"warn"')) return { kept, dropped: JSON.parse(line).lines };
    kept.push(line);
  }
  throw new Error("No warning came.");
}

const BOUND_BYTES = 8 * 1024 * 1024;

const FLOOD = `
  const logger = createLogger();
  for (let n = 0; n < 20_000; n++) {
    logger.info({ n, pad: "é".repeat(500) }, "line");
    if (n % 100 === 0) await new Promise(setImmediate);
  }
  console.error("flooded");`;

describe("createLogger", () => {
  it("writes JSON lines at its level and above, even when the process exits in the same tick", async () => {
    const { child } = await run(`
      const logger = createLogger({ level: "warn" });
      logger.info({}, "hidden");
      logger.warn({ model: "two\\nlines" }, "shown");
      process.exit();`);
    const line = JSON.parse(await text(child.stdout));
    expect(line).toEqual({ level: "warn", time: expect.any(Number), model: "two\nlines", msg: "shown" });
  });

  it("loses nothing at exit that is more than the pipe holds", async () => {
    const { child } = await run(`
      const logger = createLogger();
      for (let n = 0; n < 500; n++) logger.info({ pad: "x".repeat(1000) }, "line");
      Date.now = () => 0; // Its second of patience must not run out on a reader that is held up.
      process.exit();`);
    expect((await text(child.stdout)).trim().split("\n")).toHaveLength(500);
  });

  it("runs to its end and exits when nobody reads stdout", async () => {
    expect(await (await run(FLOOD)).exitCode).toBe(0);
  });

  it("runs on when stdout is closed", async () => {
    const { child, exitCode } = await run(FLOOD);
    child.stdout.destroy();
    expect(await text(child.stderr)).toBe("flooded\n");
    expect(await exitCode).toBe(0);
  });

  // In one tick, nothing leaves before the bound is met, so what is kept does not depend on the machine's speed.
  it.each(["x", "é", "語"])("keeps 8 MiB of lines of %s, drops the rest whole and says how many", async (letter) => {
    const { child } = await run(`
      const logger = createLogger();
      for (let n = 0; n < 20_000; n++) logger.info({ pad: "${letter}".repeat(500) }, "line");
      process.stdin.resume();`);
    const { kept, dropped } = await readUntilWarning(child);
    const lineBytes = Buffer.byteLength(`${kept[0]}\n`);
    expect(kept).toHaveLength(Math.ceil(BOUND_BYTES / lineBytes));
    expect(kept.length + dropped).toBe(20_000);
  });

  it("drops lines while nobody reads, and says how many once the reader is back", async () => {
    const { child } = await run(`${FLOOD} process.stdin.resume();`);
    await once(child.stderr, "data");
    const { kept, dropped } = await readUntilWarning(child);
    expect(kept.map((line) => JSON.parse(line).msg)).toEqual(Array(20_000 - dropped).fill("line"));
  });
});
