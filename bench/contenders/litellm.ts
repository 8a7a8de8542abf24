import { TEST_CA } from "turnpike/testkit";
import { freePort } from "../../system/support/free-port.js";
import { MODEL } from "../data/requests.js";
import { type Contender, endpointAt } from "./contender.js";

const MASTER_KEY = "sk-bench";

/** The proxy with one worker, a master key and no database. */
export function litellm(program: string): Contender {
  return {
    name: "LiteLLM",
    isRival: true,
    needsTls: ({ via }) => via === "websocket",
    async start(rig, { baseUrl, apiKeys }, { dialect }) {
      const port = await freePort();
      // It translates Messages into Responses by itself, and Chat when the model's name says so.
      const model = dialect === "chat" ? `openai/responses/${MODEL}` : `openai/${MODEL}`;
      const config = {
        model_list: [{ model_name: MODEL, litellm_params: { model, api_base: baseUrl, api_key: apiKeys[0] } }],
        general_settings: { master_key: MASTER_KEY },
        litellm_settings: { telemetry: false },
      };
      const file = rig.write("litellm.yaml", JSON.stringify(config));
      const env = {
        LITELLM_MODE: "PRODUCTION",
        LITELLM_LOCAL_MODEL_COST_MAP: "True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
        LITELLM_LOCAL_BLOG_POSTS: "True",
        LITELLM_LOCAL_POLICY_TEMPLATES: "True",
        // Its fallback, should it ever pass over the model's own address.
        OPENAI_BASE_URL: baseUrl,
        OPENAI_API_BASE: baseUrl,
        SSL_CERT_FILE: rig.write("ca.pem", TEST_CA),
      };
      const command = [program, "--config", file, "--host", "127.0.0.1", "--port", `${port}`, "--telemetry", "False"];
      const pid = await rig.serve({ command, env }, port);
      const { url, headers } = endpointAt(port, MASTER_KEY);
      return { pid, headers, url: `${url}?model=${MODEL}` };
    },
  };
}
