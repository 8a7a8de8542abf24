import { defineConfig, type Plugin } from "vite";

/** Replaces the built files with one module that holds them, so that the gateway looks nothing up on disk. */
const asModule: Plugin = {
  name: "assets-as-module",
  enforce: "post",
  generateBundle: {
    order: "post",
    handler(_options, bundle) {
      const assets = Object.entries(bundle).map(([name, file]) => {
        delete bundle[name];
        return [name, Buffer.from(file.type === "chunk" ? file.code : file.source).toString()];
      });
      const source = `export const assets = new Map(${JSON.stringify(assets)});\n`;
      this.emitFile({ type: "asset", fileName: "index.js", source });
    },
  },
};

export default defineConfig({
  base: "./",
  plugins: [asModule],
  // The page's content security policy allows no `data:` URL.
  build: { assetsDir: "", assetsInlineLimit: 0, modulePreload: false },
});
