import assert from "node:assert/strict";
import { connectClient, errors, faults, startMockUpstream } from "turnpike/testkit";

const mock = await startMockUpstream({ respond: ({ context }) => `I see ${context.length} item.` });
const a = mock.account("a");
a.once(faults.error(errors.rateLimited()));

const client = await connectClient({ url: a.baseUrl, key: a.apiKey, via: "sse" });
assert.equal((await client.turn({ input: "Hello." })).status, 429);
assert.equal((await client.turn({ input: "Hello." })).text, "I see 1 item.");
client.close();
await mock.close();
