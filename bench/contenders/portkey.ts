import { freePort } from "../../system/support/free-port.js";
import type { Contender } from "./contender.js";

/**
 * It has no WebSocket mode for Responses. Its Realtime relay passes any JSON, and stands in for one. There the provider
 * "openai" ignores the custom host and dials OpenAI. This one dials the custom host as it is, and has no other address.
 */
const SOCKET_PROVIDER = "milvus";

export function portkey(script: string): Contender {
  return {
    name: "Portkey",
    isRival: true,
    async start(rig, { baseUrl, apiKeys }, { via }) {
      const port = await freePort();
      const command = [process.execPath, script, `--port=${port}`, "--headless"];
      const isSocket = via === "websocket";
      const target = isSocket
        ? { provider: SOCKET_PROVIDER, custom_host: `${baseUrl}/responses` }
        : { provider: "openai", custom_host: baseUrl };
      return {
        pid: await rig.serve({ command, env: { NODE_ENV: "production" } }, port),
        url: `http://127.0.0.1:${port}/v1/${isSocket ? "realtime" : "responses"}`,
        headers: { "x-portkey-config": JSON.stringify({ ...target, api_key: apiKeys[0] }) },
      };
    },
  };
}
