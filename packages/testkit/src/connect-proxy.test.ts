import { fetch, ProxyAgent } from "undici";
import { expect, it, onTestFinished } from "vitest";
import { startConnectProxy, startMockUpstream, TEST_CA } from "./index.js";

it("tunnels only with the right credentials", async () => {
  const mock = await startMockUpstream({ tls: true });
  const proxy = await startConnectProxy({ auth: "u:p" });
  onTestFinished(() => Promise.all([proxy.close(), mock.close()]));
  const { baseUrl, apiKey } = mock.account("a");
  const get = (uri) =>
    fetch(`${baseUrl}/models`, {
      headers: { authorization: `Bearer ${apiKey}` },
      dispatcher: new ProxyAgent({ uri, requestTls: { ca: TEST_CA } }),
    });
  await expect(get(proxy.url)).rejects.toThrow();
  expect((await (await get(proxy.url.replace("//", "//u:p@"))).json()).data[0].id).toBe("mock-model");
  expect(proxy.tunnels.map(({ status }) => status)).toEqual([407, 200]);
});
