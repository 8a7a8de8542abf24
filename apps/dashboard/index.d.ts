/** The built files by their path below the page, such as `index.html`. */
export const assets: ReadonlyMap<string, string>;
