import { CommanderError } from "commander";
import { createProgram } from "./program.js";

const FAILED = 1;
const MISUSED = 2;

// A reader that has gone, as after `| head`, is no reason to stop: least of all for a gateway with turns running.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", ({ code }) => {
    if (code !== "EPIPE") process.exitCode = FAILED;
  });
}

createProgram()
  .parseAsync()
  .catch((error) => {
    if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : MISUSED);
    console.error(error instanceof Error ? error.message : error);
    process.exit(FAILED);
  });
