import { env } from "samebit";

import { readDigit } from "./digit.js";

env.wasm.numThreads = 2;
console.log(JSON.stringify(await readDigit("public")));
