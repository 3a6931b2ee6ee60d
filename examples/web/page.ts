// Starts the page's three parts.

import { env } from "samebit";

import { startDigits } from "./digits.ts";
import { startOwnModel } from "./own_model.ts";
import { runSelftest } from "./selftest.ts";

// The engine works in a worker, so the page stays responsive.
env.wasm.proxy = true;

startOwnModel();
void startDigits();
void runSelftest();
