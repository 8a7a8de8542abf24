export { ConfigError } from "./config/config-error.js";
export { type LoadedConfig, loadConfig } from "./config/config-file.js";
export type { AccountOptions, Config } from "./config/config-schema.js";
export { createGateway, type Gateway } from "./create-gateway.js";
export type { Extensions, GatewayOptions } from "./gateway-options.js";
export { loadPlugins } from "./plugins/load-plugins.js";
export { definePlugin, type Plugin, type PluginParts } from "./plugins/plugin.js";
export { sseTransport, webSocketTransport } from "./transports.js";
