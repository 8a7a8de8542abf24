// What the client programs share. Node 24 runs them as they are: `node agents.ts <base URL> <key> <mode>`.
const [baseUrl, apiKey, mode] = process.argv.slice(2);
// Without a base URL, each of these clients would call its public default.
if (!baseUrl?.startsWith("http://127.0.0.1:") || !apiKey || !mode) {
  throw new Error("Give a base URL on 127.0.0.1, a key and a mode.");
}

export const settings = { baseUrl, apiKey, mode };

export const LOOKUP = {
  name: "lookup",
  description: "Reads one page.",
  parameters: {
    type: "object" as const,
    properties: { page: { type: "number" } },
    required: ["page"],
    additionalProperties: false as const,
  },
};

const pagesRead: number[] = [];

export function lookUp(input: unknown): string {
  const { page } = input as { page: number };
  pagesRead.push(page);
  return `Text of page ${page}.`;
}

/** Prints the model's last words and every run of the tool, for the test to read. */
export function report(text: string | undefined): void {
  console.log(JSON.stringify({ text, pagesRead }));
}

/** No SDK repeats a request whose stream has begun. An application does, from the history that it has. */
export async function retryingOnce<Result>(run: () => Promise<Result>): Promise<Result> {
  return run().catch(run);
}
