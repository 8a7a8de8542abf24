import type { ComponentChildren, VNode } from "preact";
import { moment } from "../format.js";
import type { Polled } from "../use-poll.js";
import { Problem } from "./notices.js";

interface Props<Data> {
  readonly title: string;
  readonly note?: ComponentChildren;
  readonly controls?: ComponentChildren;
  readonly source: Polled<Data>;
  children(data: Data): ComponentChildren;
}

/** A titled part of the page, with its loading and error states. */
export function Section<Data>({ title, note, controls, source, children }: Props<Data>): VNode {
  const { data, error, readAt } = source;
  const age = readAt ? ` What is shown was read at ${moment(readAt)}, and may be out of date.` : "";
  return (
    <section aria-label={title} aria-busy={!data && !error}>
      <header>
        <h2>{title}</h2>
        <span class="muted note">{note}</span>
        {controls}
      </header>
      <Problem message={error && error.message + age} />
      {data ? <div class={error ? "stack stale" : "stack"}>{children(data)}</div> : !error && <Loading />}
    </section>
  );
}

function Loading(): VNode {
  return <p class="card empty muted">Loading…</p>;
}
