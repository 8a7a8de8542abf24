const MARK = "@@";
const DIGITS = 14;
const MARK_BYTES = Buffer.from(MARK);

/** All processes of a machine share this clock. */
function nowUs(): number {
  return Number(process.hrtime.bigint() / 1000n);
}

/** Writes the time over the start of a text, which keeps its length. */
export function stamp(text: string): string {
  return MARK + String(nowUs()).padStart(DIGITS, "0") + [...text].slice(MARK.length + DIGITS).join("");
}

/** How long ago the text in this event was stamped. */
export function msSinceStamp(event: Buffer): number {
  const start = event.indexOf(MARK_BYTES) + MARK.length;
  return (nowUs() - Number(event.toString("latin1", start, start + DIGITS))) / 1000;
}
