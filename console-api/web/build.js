// Builds the Console into the folder that console-api embeds.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { build } from 'esbuild';

const dist = '../internal/site/dist';
const publicPath = '/console/assets';

/**
 * Bundles one file, and gives the URL of the result.
 * @param {string} entry
 * @param {import('esbuild').BuildOptions} options
 */
async function bundle(entry, options = {}) {
  const { metafile } = await build({
    ...options,
    entryPoints: [entry],
    outdir: `${dist}/assets`,
    entryNames: '[name]-[hash]',
    publicPath,
    bundle: true,
    minify: true,
    metafile: true,
    target: 'es2022',
  });
  const output = Object.entries(metafile.outputs).find(([, file]) => entry in file.inputs);
  if (!output) throw new Error(`${entry} gave no file`);
  return `${publicPath}/${basename(output[0])}`;
}

await rm(`${dist}/assets`, { recursive: true, force: true });
await mkdir(dist, { recursive: true });

const worker = await bundle('node_modules/elkjs/lib/elk-worker.min.js', {
  loader: { '.js': 'copy' },
});
const icon = await bundle('src/icon.svg', { loader: { '.svg': 'copy' } });
const styles = await bundle('src/styles/console.css');
const script = await bundle('src/main.tsx', {
  format: 'esm',
  splitting: true,
  define: { ELK_WORKER_URL: JSON.stringify(worker) },
});

await writeFile(
  `${dist}/index.html`,
  `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>jr2 Console</title>
<link rel="icon" href="${icon}">
<link rel="stylesheet" href="${styles}">
<script type="module" src="${script}"></script>
</head>
<body><noscript>The Console needs JavaScript.</noscript></body>
</html>
`,
);
