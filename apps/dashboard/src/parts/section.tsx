import type { ComponentChildren, VNode } from "preact";
import type { Polled } from "../use-poll.js";
import { Problem } from "./notices.js";

interface Props<Data> {
  readonly title: string;
  readonly note?: ComponentChildren;
  readonly controls: ComponentChildren;
  readonly source: Polled<Data>;
  children(data: Data): ComponentChildren;
}

/** A titled part of the page, with its loading and error states. */
export function Section<Data>({ title, note, controls, source, children }: Props<Data>): VNode {
  const { data, error, outdated } = source;
  return (
    <section id={title.toLowerCase()} aria-label={title} aria-busy={outdated} tabIndex={-1}>
      <header>
        <h2>{title}</h2>
        <span class="muted note">{note}</span>
        {controls}
      </header>
      <Problem message={error && `${error} Trying again${data ? "; what is shown may be out of date" : ""}.`} />
      {data ? children(data) : !error && <p class="card empty muted">Loading…</p>}
    </section>
  );
}
