/** Stands for a policy that has no name. */
const UNNAMED = "";

const partsOfHandlers = new WeakMap<object, readonly string[]>();

/**
 * The names of the policies in a handler, outermost first, so that an operator can check its place as the chain is built.
 * The list ends at the first handler that was not built by `compose` or by an operator that names itself.
 */
export function partsOf(handler: object): readonly string[] {
  return partsOfHandlers.get(handler) ?? [];
}

/** Notes that `handler` is the policy called `name` around `inner`. A handler that has a list already keeps it. */
export function withParts<H extends object>(handler: H, inner: object, name: string = UNNAMED): H {
  const isNew = typeof handler === "function" && !partsOfHandlers.has(handler);
  if (isNew) partsOfHandlers.set(handler, [name, ...partsOf(inner)]);
  return handler;
}
