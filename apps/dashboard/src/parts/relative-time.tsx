import type { VNode } from "preact";
import { duration, moment } from "../format.js";

/** `now` is the gateway's, since the browser's clock may be wrong. */
export function RelativeTime({ at, now }: { at: number; now: number }): VNode {
  const distance = duration(Math.ceil(Math.abs(at - now) / 1000) * 1000 || 1000);
  return <time title={moment(at)}>{at > now ? `in ${distance}` : `${distance} ago`}</time>;
}
