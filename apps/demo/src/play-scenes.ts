import { isDeepStrictEqual } from "node:util";
import type { TurnSummary } from "@turnpike/core";
import { startMockUpstream, type TurnResult, waitFor } from "@turnpike/testkit";
import { paint } from "./paint.js";
import { type Observed, SCENES, type Scene } from "./scenes.js";
import { accountOn, openStage } from "./stage.js";
import { timeline } from "./timeline.js";

/** Prints each scene as it went. Rejects, after the last, if any did not go as it says. */
export async function playScenes(scenes: readonly Scene[] = SCENES): Promise<void> {
  console.log(`${paint("bold", "Turnpike")}: the real gateway, between a WebSocket client and two mock accounts.`);
  const astray: string[] = [];
  for (const [index, scene] of scenes.entries()) {
    console.log(`\n${paint("bold", `${index + 1}. ${scene.title}`)}\n   ${scene.fault}\n`);
    const observed = await play(scene);
    if (isDeepStrictEqual(observed, scene.expected)) {
      console.log(`   ${paint("green", "✓")} ${scene.moral}`);
    } else {
      console.log(
        `   ${paint("red", "✗")} Expected ${JSON.stringify(scene.expected)}, got ${JSON.stringify(observed)}.`,
      );
      astray.push(scene.title);
    }
  }
  if (astray.length > 0) throw new Error(`These scenes did not go as they say: ${astray.join("; ")}.`);
  console.log(`\nTo see the dashboard under traffic, add ${paint("bold", "--watch")}.`);
}

/** Each scene has a gateway of its own, which has learnt nothing from the one before. */
async function play(scene: Scene): Promise<Observed> {
  const mock = await startMockUpstream({ respond: () => scene.answer });
  const summaries: TurnSummary[] = [];
  const stage = await openStage({
    accounts: [mock.account("a"), mock.account("b")].map(accountOn),
    clients: [{ id: "demo" }],
    observers: [{ ended: (summary) => void summaries.push(summary) }],
  });
  const client = await stage.connect("demo", { via: "websocket" });
  try {
    scene.script(mock.account("a"));
    const seen: Observed["seen"][number][] = [];
    for (const index of scene.expected.seen.keys()) {
      const turn = seenIn(await client.turn({ input: "Hello.", store: false }));
      console.log(`${timeline(await waitFor(() => summaries[index]), turn).join("\n")}\n`);
      seen.push(turn);
    }
    const requests = mock.requests.map(({ account, transport }) => `${account} ${transport}`);
    return { handshakes: mock.handshakes.length, requests, seen };
  } finally {
    client.close();
    await stage.close();
    await mock.close();
  }
}

function seenIn({ events, text, output, terminal, status }: TurnResult): Observed["seen"][number] {
  const created = events.filter(({ type }) => type === "response.created").length;
  const calls = output.filter(({ name }) => name).map(({ name }) => `${name}()`);
  return [created, text + calls.join(" "), status === 200 ? (terminal?.type ?? "no ending") : `error ${status}`];
}
