import { keepTrafficFlowing } from "./live-traffic.js";
import { playScenes } from "./play-scenes.js";

/**
 * Runs the real gateway on the mock upstream, with no key and no network. It plays four faults, or with `watch` keeps
 * traffic flowing for the dashboard until SIGINT or SIGTERM. Rejects if a scene did not go as it says.
 */
export function runDemo({ watch = false }: { readonly watch?: boolean } = {}): Promise<void> {
  return watch ? keepTrafficFlowing() : playScenes();
}
