/** The limit on input of the model that `turnpike init` maps Claude's names to. */
const CONTEXT_TOKENS = 272_000;

/** What to give one kind of client, so that it calls the gateway. */
export interface ClientSetting {
  readonly client: string;
  /** Says where `text` goes. */
  readonly advice: string;
  readonly text: string;
}

/** For `turnpike init` and the dashboard. It imports nothing, so that a browser can load it. */
export function clientSettings(gatewayUrl: string, key: string): ClientSetting[] {
  return [
    {
      client: "the shell",
      advice: "Give your clients this key. It is shown only this once",
      text: `export TURNPIKE_KEY=${key}`,
    },
    {
      client: "Codex",
      advice: "For Codex, put this in ~/.codex/config.toml, with its first line above any [section]",
      text: `model_provider = "turnpike"

[model_providers.turnpike]
name = "Turnpike"
base_url = "${gatewayUrl}/v1"
env_key = "TURNPIKE_KEY"
supports_websockets = true`,
    },
    {
      client: "Claude Code",
      advice: 'For Claude Code, which gets the model that "models" in the config maps its names to',
      text: `export ANTHROPIC_BASE_URL=${gatewayUrl}
export ANTHROPIC_AUTH_TOKEN="$TURNPIKE_KEY"
export CLAUDE_CODE_MAX_CONTEXT_TOKENS=${CONTEXT_TOKENS}`,
    },
    {
      client: "the OpenAI SDK",
      advice: "For the OpenAI SDK, with Responses or Chat Completions",
      text: `new OpenAI({ baseURL: "${gatewayUrl}/v1", apiKey: process.env.TURNPIKE_KEY })`,
    },
  ];
}
