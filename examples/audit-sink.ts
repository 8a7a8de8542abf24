// A plug-in that appends a line for each turn to a file. A summary holds no content and no secret. `close` is awaited at a
// reload and at shutdown, after the last turn has ended, so no line is lost.
import { open } from "node:fs/promises";
import { finished } from "node:stream/promises";
import { definePlugin, type Plugin } from "turnpike";

export function auditSink(path: string): Plugin {
  return definePlugin({
    name: "audit-sink",
    async setup(_options, { logger }) {
      const lines = (await open(path, "a", 0o600)).createWriteStream();
      lines.on("error", ({ message }) => logger.error({ cause: message }, "The audit file cannot be written"));
      return {
        observer: { ended: (summary) => void lines.write(`${JSON.stringify(summary)}\n`) },
        close: () => finished(lines.end()),
      };
    },
  });
}
