import type { VNode } from "preact";

export type Tone = "good" | "info" | "warn" | "bad" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: string }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}
