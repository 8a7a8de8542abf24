import { existsSync, readFileSync } from "node:fs";

const proseOf = (page: URL): string => readFileSync(page, "utf8").replace(/^ *```[\s\S]*?^ *```$/gm, "");
const anchorOf = (heading: string): string =>
  `#${heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-")}`;

function leadsSomewhere(url: URL): boolean {
  if (!existsSync(url)) return false;
  const hasAnchor = ([, heading = ""]: string[]): boolean => anchorOf(heading) === url.hash;
  return !url.hash || [...proseOf(url).matchAll(/^#+ (.+)$/gm)].some(hasAnchor);
}

/** Where the relative links and images of a Markdown page point. */
export function linksIn(page: URL): URL[] {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link = ""]) => new URL(link, page));
}

export function brokenLinksIn(page: URL): string[] {
  return linksIn(page)
    .filter((url) => !leadsSomewhere(url))
    .map(String);
}
