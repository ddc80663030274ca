// Writes the package's entries under dist/lib into the folder that is the first argument. Each is a line of
// `exports` in package.json, whose `types` names its source. The browser's entry is part of the site.
import { existsSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };

const outdir = process.argv[2];
const entryPoints = { "node-thread": "client/node/main.ts" };
for (const { types, default: file } of Object.values(manifest.exports)) {
  if (!file?.startsWith("./dist/lib/")) continue;
  const source = types.replace(/^\.\/dist\/[^/]+\/(.*)\.d\.ts$/, "$1.ts");
  entryPoints[basename(file, ".js")] = existsSync(source) ? source : `${source}x`;
}

/** Leaves every package to the app, this one too, and the module to Wrangler. */
const outside = {
  name: "outside",
  setup({ onResolve }) {
    onResolve({ filter: /^[^.]/ }, ({ kind }) => (kind === "entry-point" ? undefined : { external: true }));
    onResolve({ filter: /\.wasm$/ }, ({ path }) => ({ path: `../site/${basename(path)}`, external: true }));
  },
};

await build({
  entryPoints,
  outdir,
  bundle: true,
  format: "esm",
  target: "es2022",
  plugins: [outside],
  logLevel: "warning",
});

// Before version 8, Vite's development server moves a package's script away from the workers and modules
// that lie beside it. It leaves a package where it is if the entry is JSX.
writeFileSync(join(outdir, "development.jsx"), 'export * from "../site/chatkeep.js";\n');
