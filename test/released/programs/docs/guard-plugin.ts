import { definePlugin, guardToolCalls } from "turnpike";

const policy = guardToolCalls(async (call, turn) => {
  if (turn.client.team === "operations" || call.name === "search_docs") return true;
  return { refuse: "This client may only search the docs." };
});

export default definePlugin({ setup: () => ({ policy }) });
