import { errors, faults, PAIRS, toolResult, transcript, userMessage } from "@turnpike/testkit";
import fc from "fast-check";
import { expect, it } from "vitest";
import { startGateway, startMock } from "../support/index.js";
import { PAIR_TITLE } from "../support/pairs.js";

const TROUBLES = {
  none: () => {},
  killSockets: ({ mock }) => mock.killSockets(),
  reset: ({ own }) => own.once(faults.reset()),
  breakInPreamble: ({ own }) => own.once(faults.close("preamble")),
  breakAfterOutput: ({ own }) => own.once(faults.close("firstDelta")),
  spent: ({ own }) => own.once(faults.error(errors.spent())),
  aged: ({ own }) => own.once(faults.error(errors.socketTooOld())),
  lostParent: ({ own }) =>
    own.once(faults.error(errors.previousResponseNotFound()), ({ body }) => "previous_response_id" in body),
  blockedUpgrade: ({ own, mock }) => [mock.killSockets(), own.once(faults.refuseHandshake({ status: 404 }))],
  emptyOutput: ({ own }) => own.once(faults.answer({ emptyTerminalOutput: true })),
};

const step = fc.record({
  conversation: fc.nat(1),
  trouble: fc.constantFrom(...Object.keys(TROUBLES)),
  style: fc.constantFrom("follow up", "follow up", "resend", "resend", "edit", "fork", "reconnect"),
  pick: fc.nat(),
});

const respond = ({ context }) =>
  context.length % 3
    ? { text: `Answer ${context.length}.` }
    : { reasoning: "Hm.", toolCalls: [{ name: "ls", arguments: { n: context.length } }] };

it.each(PAIRS)(`shows the model exactly the client's transcript, whatever goes wrong: ${PAIR_TITLE}`, async (pair) => {
  const seen = { deltas: 0, rebuilt: 0, moved: 0 };
  const property = fc.asyncProperty(
    fc.boolean(),
    fc.array(step, { minLength: 6, maxLength: 16 }),
    async (stores, steps) => {
      const mock = await startMock({ respond, acceptForeignEncryptedContent: true });
      const { connect, gateway, close } = await startGateway({
        pair,
        mock,
        accounts: ["a", "b", "c"],
        pool: { sseLatch: "1ms" },
      });
      // Only a stored response can be named again when both legs are HTTP.
      const store = stores || (pair.client === "sse" && pair.upstream === "sse");
      const conversations = await Promise.all(
        [0, 1].map(async () => ({ client: await connect(), account: "a", past: [{ items: [] }] })),
      );

      for (const [number, { conversation, trouble, style, pick }] of steps.entries()) {
        const talk = conversations[conversation];
        for (const id of ["a", "b", "c"]) {
          gateway.pool.clearCooldown(id);
          mock.account(id).clearFaults();
        }
        TROUBLES[trouble]({ mock, own: mock.account(talk.account) });
        if (style === "reconnect") {
          talk.client.close();
          talk.client = await connect();
        }

        const parent = style === "fork" ? talk.past[pick % talk.past.length] : talk.past.at(-1);
        const last = parent.items.at(-1);
        const added =
          last?.type === "function_call"
            ? toolResult(last, `result ${number}`)
            : userMessage(`${conversation}: ask ${number}`);
        const input = [...parent.items, added];
        if (style === "edit") input[0] = userMessage(`${conversation}: edited at ${number}`);
        const isFollowUp = parent.id !== undefined && style !== "resend" && style !== "edit";
        const result = await talk.client.turn(
          isFollowUp ? { store, previous_response_id: parent.id, input: [added] } : { store, input },
        );

        if (trouble === "breakAfterOutput" && result.error) continue;
        expect(result.error).toBeUndefined();
        const request = mock.requests.findLast(({ responseId }) => responseId === result.responseId);
        expect(transcript(request.context)).toEqual(transcript(input));
        if (request.body.previous_response_id) seen.deltas++;
        else if (isFollowUp) seen.rebuilt++;
        if (request.account !== talk.account) seen.moved++;
        talk.account = request.account;
        talk.past.push({ id: result.responseId, items: [...input, ...result.output] });
      }
      for (const { client } of conversations) client.close();
      await Promise.all([close(), mock.close()]);
    },
  );
  await fc.assert(property, { seed: 20270102, numRuns: 30 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
});
