import { type Answer, faults, type MockAccount } from "@turnpike/testkit";

/** What happened in a scene, as the mock and the client counted it. */
export interface Observed {
  /** Upgrades that the upstream was asked for. */
  readonly handshakes: number;
  /** Each request that the upstream got, as its account and transport. */
  readonly requests: readonly string[];
  /** For each turn, what the client saw: responses begun, text or calls, and the ending. */
  readonly seen: readonly (readonly [created: number, output: string, ending: string])[];
}

export interface Scene {
  readonly title: string;
  readonly fault: string;
  /** Printed only if what was observed is as expected. */
  readonly moral: string;
  readonly answer: Answer;
  /** Scripts the account that goes first. */
  readonly script: (a: MockAccount) => unknown;
  /** The client sends as many turns as `seen` has. */
  readonly expected: Observed;
}

const HELLO = { text: "Hello from the mock." };
const WHOLE_HELLO = [1, HELLO.text, "response.completed"] as const;

export const SCENES: readonly Scene[] = [
  {
    title: "Deflate is refused",
    fault: "The upstream answers 400 to an upgrade that offers compression.",
    moral: "One more dial, without deflate, on the same account. The client noticed nothing.",
    answer: HELLO,
    script: (a) => a.always(faults.refuseHandshake({ status: 400 }), ({ deflateOffered }) => deflateOffered),
    expected: { handshakes: 2, requests: ["a websocket"], seen: [WHOLE_HELLO] },
  },
  {
    title: "A reset on the first frame",
    fault: "Account a takes the request and resets the connection.",
    moral: "There was no output yet, so the turn moved to account b. The client noticed nothing.",
    answer: HELLO,
    script: (a) => a.once(faults.reset()),
    expected: { handshakes: 2, requests: ["a websocket", "b websocket"], seen: [WHOLE_HELLO] },
  },
  {
    title: "The upgrade is blocked",
    fault: "A firewall answers 403 to every WebSocket upgrade.",
    moral: "The turn went over SSE, and the next did not knock again. The client kept its WebSocket.",
    answer: HELLO,
    script: (a) => a.always(faults.refuseHandshake({ status: 403 })),
    expected: { handshakes: 1, requests: ["a sse", "a sse"], seen: [WHOLE_HELLO, WHOLE_HELLO] },
  },
  {
    title: "A break after a tool call",
    fault: "The model calls deploy(), and then the connection ends.",
    moral: "A replay could deploy twice, so there was none: one call, then one error.",
    answer: { toolCalls: [{ name: "deploy" }] },
    script: (a) => a.once(faults.close("toolCallDone", 1011)),
    expected: { handshakes: 1, requests: ["a websocket"], seen: [[1, "deploy()", "error 502"]] },
  },
];
