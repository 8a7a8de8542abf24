/** Runs `job` again and again, never twice at once, without keeping the process alive. Returns how to stop it. */
export function repeat(pauseMs: number, job: () => Promise<unknown>): () => Promise<void> {
  let running: Promise<unknown> | undefined;
  const timer = setInterval(() => {
    running ??= job().finally(() => {
      running = undefined;
    });
  }, pauseMs).unref();
  return async () => {
    clearInterval(timer);
    await running;
  };
}
