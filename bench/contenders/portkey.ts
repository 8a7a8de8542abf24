import { freePort } from "../rig/rig.js";
import type { Contender } from "./contender.js";

/** It has no WebSocket mode for Responses. Its Realtime relay passes any JSON, and stands in for one. */
export function portkey(script: string): Contender {
  return {
    name: "Portkey",
    isRival: true,
    async start(rig, { baseUrl, apiKeys }, { via }) {
      const port = await freePort();
      const command = [process.execPath, script, `--port=${port}`, "--headless"];
      const isSocket = via === "websocket";
      return {
        pid: await rig.serve({ command, env: { NODE_ENV: "production" } }, port),
        url: `http://127.0.0.1:${port}/v1/${isSocket ? "realtime" : "responses"}`,
        headers: {
          authorization: `Bearer ${apiKeys[0]}`,
          "x-portkey-provider": "openai",
          // It appends "/realtime", which here lands in the query.
          "x-portkey-custom-host": isSocket ? `${baseUrl}/responses?route=` : baseUrl,
        },
      };
    },
  };
}
