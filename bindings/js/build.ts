// Makes the npm package in build/web, and the example page in build/web-page, from the modules that
// CMake has linked. `make web` runs it, from the root of the repository.

import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";

import { buildSync } from "esbuild";

const SOURCE = "bindings/js";
const LINKED = "build/wasm/bindings/js";
const PACKAGE = "build/web";
const PAGE = "build/web-page";

const COMMON_NOTICE =
  "/*! Holds onnxruntime-common: Copyright (c) Microsoft Corporation, under the MIT License. */";
const BUNDLING = { bundle: true, format: "esm", target: "es2022", logLevel: "warning" } as const;

function makePackage(): void {
  const probe = readFileSync(`${LINKED}/probe.wasm`).toString("base64");
  const { version } = JSON.parse(readFileSync(`${SOURCE}/package.json`, "utf8")) as {
    version: string;
  };
  // It has its own copy of onnxruntime-common, so that it shares no `env` with ONNX Runtime.
  buildSync({
    ...BUNDLING,
    entryPoints: [`${SOURCE}/src/index.ts`],
    outdir: `${PACKAGE}/dist`,
    define: { PROBE: JSON.stringify(probe), VERSION: JSON.stringify(version) },
    banner: { js: COMMON_NOTICE },
  });
  buildSync({ ...BUNDLING, entryPoints: [`${SOURCE}/src/worker.ts`], outdir: `${PACKAGE}/dist` });
  for (const target of ["wasm", "wasm_fma"]) {
    buildSync({
      entryPoints: [`${LINKED}/${target}.js`],
      outdir: `${PACKAGE}/dist`,
      minify: true,
    });
    cpSync(`${LINKED}/${target}.small.wasm`, `${PACKAGE}/dist/${target}.wasm`);
  }
  execFileSync("node_modules/.bin/tsc", ["--project", SOURCE], { stdio: "inherit" });
  cpSync(`${SOURCE}/package.json`, `${PACKAGE}/package.json`);
  cpSync("LICENSE", `${PACKAGE}/LICENSE`);
  // The pages that the manual links to are not in the package.
  const manual = readFileSync("docs/web.md", "utf8").replace(/\[([^\]]+)]\([^#)][^)]*\)/g, "$1");
  writeFileSync(`${PACKAGE}/README.md`, manual);
}

function makePage(): void {
  cpSync(`${PACKAGE}/dist`, `${PAGE}/samebit`, { recursive: true });
  buildSync({
    ...BUNDLING,
    entryPoints: ["examples/web/page.ts"],
    outdir: PAGE,
    alias: { samebit: "./samebit/index.js" },
    external: ["./samebit/index.js"],
  });
  for (const file of ["web/page.css", "digits/model.onnx", "digits/seven.npy"]) {
    cpSync(`examples/${file}`, `${PAGE}/${file.replace(/.*\//, "")}`);
  }
  const promised = /fingerprint: ([0-9a-f]{32})/.exec(readFileSync("README.md", "utf8"))?.[1];
  if (promised === undefined) {
    throw new Error("README.md shows no fingerprint");
  }
  const page = readFileSync("examples/web/index.html", "utf8");
  writeFileSync(`${PAGE}/index.html`, page.replace("README_FINGERPRINT", promised));
}

for (const folder of [PACKAGE, PAGE]) {
  rmSync(folder, { recursive: true, force: true });
}
makePackage();
makePage();
