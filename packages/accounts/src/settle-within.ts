/** The outcome of `work`, or `fallback` if it takes longer. The work itself goes on. */
export function settleWithin<Value, Fallback>(
  work: Promise<Value>,
  timeoutMs: number,
  fallback: Fallback,
): Promise<Value | Fallback> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, timeoutMs, fallback).unref();
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
