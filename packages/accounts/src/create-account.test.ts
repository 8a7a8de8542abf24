import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CREATE, TurnRequest } from "@turnpike/core";
import { afterAll, describe, expect, it, vi } from "vitest";
import { createAccount } from "./index.js";

const directory = mkdtempSync(join(tmpdir(), "turnpike-accounts-"));
afterAll(() => rmSync(directory, { recursive: true }));

function file(name, text) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

const make = (settings, env = {}) =>
  createAccount({ id: "a", kind: "openai", baseUrl: "http://127.0.0.1:1/v1", apiKey: "sk-1", ...settings }, { env });
const prepared = (account, json) => String(account.prepare(TurnRequest.fromBytes(Buffer.from(json)), CREATE).bytes());

describe("keys", () => {
  it("reads a key file as people save it, and again only after a 401", async () => {
    const account = make({ apiKey: undefined, apiKeyFile: file("key", "\uFEFFsk-old\r\n"), project: "p" });
    const { headers, fingerprint } = await account.credentials();
    expect(headers).toEqual({ authorization: "Bearer sk-old", "openai-project": "p" });
    expect(await account.renew(fingerprint)).toBe(false);
    file("key", "sk-new");
    expect((await account.credentials()).fingerprint).toBe(fingerprint);
    expect(await account.renew(fingerprint)).toBe(true);
    expect((await account.credentials()).headers.authorization).toBe("Bearer sk-new");
  });

  it("calls a key function once for many turns, and once for many refusals", async () => {
    let calls = 0;
    const account = make({ apiKey: async () => `sk-${++calls}` });
    const [{ fingerprint }] = await Promise.all([account.credentials(), account.credentials()]);
    expect(await Promise.all([account.renew(fingerprint), account.renew(fingerprint)])).toEqual([true, true]);
    expect([await account.renew(fingerprint), calls]).toEqual([true, 2]);
  });

  it("neither quotes nor remembers a key function's failure", async () => {
    const account = make({ apiKey: vi.fn().mockRejectedValueOnce(new Error("sk-secret")).mockResolvedValue("sk-2") });
    const failure = await account.credentials().catch((error) => error);
    expect(failure).toMatchObject({ blame: "account", message: expect.not.stringContaining("sk-secret") });
    expect((await account.credentials()).headers.authorization).toBe("Bearer sk-2");
  });

  it("treats an auth.json with an API key as an openai account", async () => {
    const authFile = file("key.json", '\uFEFF{"auth_mode":"apikey","OPENAI_API_KEY":"sk-3"}');
    const account = make({ kind: "codex", apiKey: undefined, authFile });
    expect([account.stores, account.zstd, account.pollQuota]).toEqual([true, false, undefined]);
    expect((await account.credentials()).headers).toEqual({ authorization: "Bearer sk-3" });
  });

  it.each([
    [{ apiKeyFile: join(directory, "none") }, /apiKeyFile .*none does not exist/],
    [{ apiKeyFile: join(directory, "sk-proj-secret") }, /apiKeyFile names no file/],
    [{ apiKeyFile: join(directory, "0123456789abcdef0123456789secret") }, /apiKeyFile names no file/],
    [{ authFile: `{"tokens":"${"secret ".repeat(100)}"}` }, /authFile names no file/],
    [{ apiKeyFile: directory }, /is a directory/],
    [{ apiKey: "sk-secret two" }, /apiKey does not give an API key/],
    [{ authFile: file("cut.json", '{"tokens":"secret') }, /not valid JSON/],
    [{ authFile: file("login.json", '{"tokens":{"access_token":"secret"}}') }, /Set kind to codex/],
    [{ caFile: file("ca", "secret") }, /holds no certificate/],
    [{ kind: "azure", baseUrl: undefined }, /baseUrl is missing/],
    [{ headers: { "x-key": "secret\n" } }, /"x-key" has a character/],
    [{ proxy: "socks5://me:secret@127.0.0.1:1" }, /not an http or https proxy/],
  ])("refuses a bad setting by name, quoting no secret (%#)", (settings, message) => {
    expect(() => make(settings)).toThrow(message);
    expect(() => make(settings)).toThrow(/^Account "a": (?!.*secret)/);
  });
});

describe("a FedRAMP login", () => {
  const claims = { "https://api.openai.com/auth": { chatgpt_account_is_fedramp: true } };
  const tokens = { access_token: "t", id_token: `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.` };
  const login = { kind: "codex", apiKey: undefined, authFile: file("fedramp.json", JSON.stringify({ tokens })) };

  it("is refused the public backend", () => {
    expect(() => make({ ...login, baseUrl: undefined })).toThrow(/FedRAMP login.*Set baseUrl/);
  });

  it("says what it is to the backend that the config names", async () => {
    expect((await make(login).credentials()).headers["x-openai-fedramp"]).toBe("true");
  });
});

describe("prepare", () => {
  it("maps listed model names only", () => {
    const account = make({ kind: "azure", deployments: { big: "team-big" } });
    expect(prepared(account, '{"model":"big","n":1.0}')).toBe('{"model":"team-big","n":1.0}');
    expect(prepared(account, '{ "model": "constructor" }')).toBe('{ "model": "constructor" }');
  });

  it("applies the Codex rules and keeps every other byte", () => {
    const input = (role) => `[{"role":"${role}","n":12345678901234567890},{"role":"user", "content":"system"}]`;
    expect(prepared(make({ kind: "codex" }), `{"input":${input("system")},"store":true,"top_p":1}`)).toBe(
      `{"input":${input("developer")},"store":false}`,
    );
    expect(prepared(make({ kind: "codex", dropFields: ["x"] }), '{"input":"Hi","top_p":1,"x":2}')).toBe(
      '{"input":[{"role":"user","content":"Hi"}],"top_p":1,"store":false}',
    );
  });

  it("leaves a request that already obeys them as it is", () => {
    const request = TurnRequest.of({ store: false, input: [{ role: "user", content: 'the "system" role' }] });
    expect(make({ kind: "codex" }).prepare(request, CREATE)).toBe(request);
  });
});

describe("routes", () => {
  const HTTPS_PROXY = "http://me:secret@proxy.invalid:3128/";

  it.each([
    ["https://api.up.invalid", "", true],
    ["https://api.up.invalid", "*", false],
    ["https://api.up.invalid", "other, UP.invalid", false],
    ["https://api.up.invalid", "*.up.invalid:443", false],
    ["https://api.up.invalid", "up.invalid:8443", true],
    ["https://api.setup.invalid", "up.invalid", true],
    ["https://127.1.2.3", "127.0.0.0/8", false],
    ["https://127.1.2.3", "2.3,127.2.0.0/16,127.0.0.0/99", true],
    ["https://[::1]:8443", "::1", false],
    ["http://api.up.invalid", "", false],
  ])("for %s with NO_PROXY=%j uses HTTPS_PROXY: %s", (baseUrl, no_proxy, proxied) => {
    expect(make({ baseUrl }, { HTTPS_PROXY, no_proxy }).route.proxy).toBe(proxied ? HTTPS_PROXY : undefined);
  });

  it("puts the account's own setting first, and keeps the password out of the key", () => {
    expect(make({ proxy: "none" }, { HTTP_PROXY: HTTPS_PROXY }).route.proxy).toBeUndefined();
    const { key } = make({ proxy: HTTPS_PROXY }, { NO_PROXY: "*" }).route;
    expect(key).toBe("http://127.0.0.1:1/v1 via http://proxy.invalid:3128");
  });
});
