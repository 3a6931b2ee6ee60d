import { env } from "samebit";

import { readDigit } from "./digit.js";

env.wasm.numThreads = 2;
const page = await readDigit("").catch(String);
env.wasm.proxy = true;
const proxy = await readDigit("").catch(String);
const worker = await new Promise((resolve) => {
  const own = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  own.onmessage = ({ data }) => resolve(data);
});
await fetch("outcome", { method: "POST", body: JSON.stringify({ page, proxy, worker }) });
