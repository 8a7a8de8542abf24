import type { Logger } from "@turnpike/core";

/** A promise or timer that a plug-in forgot belongs to no turn, and must not end everyone's. */
export function logStrayErrors(logger: Logger): void {
  const report = (error: unknown): void => {
    // The message may quote a prompt, so only the class and the stack's frames are logged.
    const { name, message, stack } = error instanceof Error ? error : { name: typeof error, message: "", stack: "" };
    const frames = stack?.replace(message, "").match(/(?<=^ {4}at ).*/gm) ?? [];
    logger.error({ error: name, frames }, "An error was thrown outside any turn. The gateway carries on.");
  };
  process.on("unhandledRejection", report).on("uncaughtException", report);
}
