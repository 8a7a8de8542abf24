import { freePort } from "../../system/support/free-port.js";
import { scriptOf } from "../rig/rig.js";
import { type Contender, endpointAt } from "./contender.js";

export const relay: Contender = {
  name: "Relay",
  async start(rig, { baseUrl, apiKeys: [apiKey = ""] }) {
    const port = await freePort();
    const command = [process.execPath, scriptOf("relay"), String(port), `${baseUrl}/responses`, apiKey];
    return { ...endpointAt(port, "unchecked"), pid: await rig.serve({ command }, port) };
  },
};
