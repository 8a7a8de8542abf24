import type { VNode } from "preact";
import { Badge, type Tone } from "../parts/badge.js";
import type { ListedTurn } from "./use-still-list.js";

type State = ListedTurn["outcome"] | "waiting" | "saved" | "gone";

const TONES: Record<State, Tone> = {
  waiting: "warn",
  running: "info",
  gone: "bad",
  saved: "good",
  completed: "plain",
  incomplete: "warn",
  cancelled: "plain",
  failed: "bad",
  refused: "bad",
};

export function Outcome({ turn: { outcome, waiting, saved, isGone } }: { turn: ListedTurn }): VNode {
  const state: State = isGone ? "gone" : waiting ? "waiting" : saved && outcome === "completed" ? "saved" : outcome;
  return <Badge tone={TONES[state]}>{state}</Badge>;
}
