export { ConfigError, type ConfigPath, type Problem, throwIfAny } from "./config-error.js";
export { type AccountOptions, type Config, type ConfigInput, ConfigSchema } from "./config-schema.js";
export { checkTransports } from "./cross-check.js";
export { type Env, expandVariables } from "./expand-variables.js";
export { limitsOf, parseClient, parseConfig, timeoutsOf } from "./parse-config.js";
export { parseYaml } from "./parse-yaml.js";
export { defaultStateDir, resolvePath } from "./paths.js";
export { type Address, readAddress } from "./quantities.js";
export { suggest } from "./suggest.js";
