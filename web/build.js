// Bundles the page into one HTML file, and writes that as a C++ string literal.
// Usage: node build.js OUTPUT. It installs the packages that it needs.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const here = import.meta.dirname;
const read = (...path) => readFileSync(resolve(here, ...path), "utf8");
const { dependencies } = JSON.parse(read("package.json"));

function isInstalled([name, version]) {
  const manifest = join(here, "node_modules", name, "package.json");
  return existsSync(manifest) && JSON.parse(read(manifest)).version === version;
}

function install() {
  if (Object.entries(dependencies).every(isInstalled)) return;
  const flags = ["--omit=dev", "--prefer-offline", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags], { cwd: here, stdio: ["ignore", "ignore", "inherit"] });
}

async function bundle() {
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    absWorkingDir: here,
    entryPoints: ["src/main.tsx", "src/styles/main.css"],
    outdir: "unwritten",
    write: false,
    bundle: true,
    minify: true,
    legalComments: "none",
    target: ["chrome123", "firefox120", "safari17.5"],
    loader: { ".woff2": "dataurl" },
  });
  const text = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;
  return { script: text(".js"), style: text(".css") };
}

function licences() {
  const bundled = Object.keys(dependencies).filter((name) => name !== "esbuild");
  return bundled.map((name) => `${name}\n\n${read("node_modules", name, "LICENSE")}`).join("\n");
}

function page({ script, style }) {
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const parts = {
    POLICY: [
      "default-src 'none'",
      `script-src ${hash(script)}`,
      `style-src ${hash(style)}`,
      "font-src data:",
      "img-src data:",
      "connect-src 'self'",
      "base-uri 'none'",
      "form-action 'none'",
    ].join("; "),
    ICON: `data:image/svg+xml,${encodeURIComponent(read("src/icon.svg"))}`,
    STYLE: `<style>${style}</style>`,
    SCRIPT: `<script>${script}</script>`,
    LICENCES: `<!-- The licences of what this file holds:\n\n${licences().replaceAll("--", "")}-->`,
  };
  return read("src/page.template").replace(/@([A-Z]+)@/g, (mark, name) => parts[name] ?? mark);
}

const output = resolve(process.argv[2]);
install();
const literal = `R"headrace(${page(await bundle())})headrace"\n`;
// An unchanged file keeps its date, so nothing is compiled again.
if (!existsSync(output) || read(output) !== literal) {
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(output, literal);
}
