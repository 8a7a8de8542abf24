// A plug-in that hedges after the time that the hedging row is judged by.
import { definePlugin, hedge } from "turnpike";
import { HEDGE_AFTER_MS } from "../traffic.js";

export default definePlugin({ setup: () => ({ policy: hedge({ afterMs: HEDGE_AFTER_MS }) }) });
