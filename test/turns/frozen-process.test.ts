import { setTimeout as sleep } from "node:timers/promises";
import { faults, PAIRS, waitFor } from "@turnpike/testkit";
import { expect, it } from "vitest";
import { ADMIN_KEY, accountsOn, spawnGateway, startMock } from "../support/index.js";
import { endingsOf, PAIR_TITLE } from "../support/pairs.js";

it.each(PAIRS)(
  `drops its sockets and penalises no account after a freeze past every timeout: ${PAIR_TITLE}`,
  async (pair) => {
    const mock = await startMock();
    const timeouts = { connect: "2s", firstEvent: "2s", idle: "2s", ping: "2s" };
    const gateway = await spawnGateway({ config: { accounts: accountsOn(mock, ["a", "b"], pair.upstream), timeouts } });
    mock.account("a").once(faults.stall("firstDelta"));
    const turn = (await gateway.connect({ via: pair.client })).start({ input: "hi" });
    await turn.next("response.output_text.delta");

    gateway.child.kill("SIGSTOP");
    await sleep(4500);
    gateway.child.kill("SIGCONT");

    const result = await turn.result;
    expect([endingsOf(result).length, result.error.code]).toEqual([1, "gateway_suspended"]);
    await waitFor(() => mock.requests[0].cancelled);
    const reply = await gateway.fetch("/admin/api/accounts", { headers: { authorization: `Bearer ${ADMIN_KEY}` } });
    expect((await reply.json()).accounts.map(({ state }) => state)).toEqual(["ready", "ready"]);
    expect((await (await gateway.connect({ via: pair.client })).turn({ input: "again" })).text).toBe("Hello from a.");
  },
);
