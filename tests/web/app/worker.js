import { env } from "samebit";

import { readDigit } from "./digit.js";

env.wasm.numThreads = 2;
readDigit("").then(postMessage, (error) => postMessage(String(error)));
