import { useLayoutEffect, useState } from "preact/hooks";

/** What the page shows, as `#view/id?parameters`. It is all in the fragment, so it needs nothing of a reverse proxy. */
export interface Route {
  readonly view: string;
  readonly id: string | undefined;
  readonly parameters: URLSearchParams;
}

type Changes = Readonly<Record<string, string | undefined>>;

function readRoute(): Route {
  const [, view = "", id, query] = /^#?([^/?]*)(?:\/([\w-]+))?\??(.*)/.exec(location.hash) ?? [];
  return { view, id, parameters: new URLSearchParams(query) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  // A plain effect would start to listen only after the first paint, and miss a change before it.
  useLayoutEffect(() => {
    const update = (): void => setRoute(readRoute());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function linkTo(path: string, parameters: Changes = {}): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `#${path}?${new URLSearchParams(given)}` : `#${path}`;
}

/** Changes parameters of this view, and goes back to its first page unless `page` is one of them. */
export function setParameters(changes: Changes, step: "pushState" | "replaceState" = "pushState"): void {
  const { view, id, parameters } = readRoute();
  const path = id ? `${view}/${id}` : view;
  history[step](null, "", linkTo(path, { ...Object.fromEntries(parameters), page: undefined, ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** A URL can be typed or outdated, so a value that is not an option counts as the first one. */
export function chosen<Value extends string>(value: string | null, options: Record<Value, unknown>): Value {
  return (value !== null && Object.hasOwn(options, value) ? value : Object.keys(options)[0]) as Value;
}
