import type { ChildProcess } from "node:child_process";

/** An object in another process: each method is called by message. */
export type Remote<Api> = {
  [Name in keyof Api]: Api[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

type Call = [id: number, method: string, args: unknown[]];
type Reply = [id: number, error: string | null, result?: unknown];

/** Far beyond any honest call: it turns a turn that never ends into a failure. */
const CALL_TIMEOUT_MS = 180_000;

/** Lets the parent process call the methods of `api`. The process ends with its parent. */
export function expose(api: object): void {
  process.on("disconnect", () => process.exit());
  process.on("message", async ([id, method, args]: Call) => {
    try {
      process.send?.([id, null, await Reflect.get(api, method).apply(api, args)] satisfies Reply);
    } catch (error) {
      process.send?.([id, (error as Error).message] satisfies Reply);
    }
  });
}

export function remote<Api>(child: ChildProcess): Remote<Api> {
  const waiting = new Map<number, (reply: Reply) => void>();
  let calls = 0;
  child.on("message", (reply: Reply) => waiting.get(reply[0])?.(reply));
  child.on("exit", (code) => {
    for (const [id, settle] of waiting) settle([id, `A benchmark process exited with ${code}.`]);
  });
  const call = (method: string, args: unknown[]): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const id = calls++;
      const timer = setTimeout(() => reject(new Error(`"${method}" timed out.`)), CALL_TIMEOUT_MS).unref();
      waiting.set(id, ([, error, result]) => {
        clearTimeout(timer);
        waiting.delete(id);
        if (error === null) resolve(result);
        else reject(new Error(error));
      });
      child.send([id, method, args] satisfies Call);
    });
  // With a `then`, `await` would take the proxy for a promise.
  const get = (_: object, name: string): unknown =>
    name === "then" ? undefined : (...args: unknown[]) => call(name, args);
  return new Proxy({}, { get }) as Remote<Api>;
}
