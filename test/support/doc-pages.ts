import { readdirSync, readFileSync } from "node:fs";

const ROOT = new URL("../../", import.meta.url);
const { files }: { files: string[] } = JSON.parse(readFileSync(new URL("package.json", ROOT), "utf8"));

/** The files and folders of the package. npm adds the first two by itself. */
export const SHIPPED: string[] = ["README.md", "LICENSE", ...files];

/** Every Markdown page, by its path from the root. */
export const PAGES: string[] = [
  ...SHIPPED,
  ...["docs/", "examples/"].flatMap((folder) => readdirSync(new URL(folder, ROOT)).map((name) => folder + name)),
].filter((path) => path.endsWith(".md"));
