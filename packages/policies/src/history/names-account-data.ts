/** Inside a JSON string a quote is escaped, so text that merely mentions these does not match. */
const MARKS = [
  { text: '"file_id"', followedBy: /^\s*:\s*"/ },
  { text: '"item_reference"', followedBy: /^\s*[,}]/ },
] as const;

/** Whether input items refer to a file or a stored item, which only one account has. */
export function namesAccountData(items: Buffer): boolean {
  return MARKS.some(({ text, followedBy }) => {
    for (let at = items.indexOf(text); at >= 0; at = items.indexOf(text, at + 1)) {
      if (followedBy.test(items.toString("latin1", at + text.length, at + text.length + 16))) return true;
    }
    return false;
  });
}
