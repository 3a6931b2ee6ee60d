// The worker's end of proxy.ts.

import { messageOf, SamebitError } from "./errors.ts";
import { Instance } from "./instance.ts";
import type { Answer, Message, Recipe } from "./protocol.ts";
import type { Report } from "./proxy.ts";

let instance: Instance | undefined;

function report(outcome: { answer: Answer | undefined } | { error: unknown }): void {
  const state = { memory: instance?.memory ?? 0, threads: instance?.threads ?? 1 };
  if ("answer" in outcome) {
    postMessage({ ...state, answer: outcome.answer } satisfies Report);
  } else {
    const code = outcome.error instanceof SamebitError ? outcome.error.code : "run_failed";
    postMessage({ ...state, code, message: messageOf(outcome.error) } satisfies Report);
  }
}

onmessage = async ({ data }: MessageEvent<Recipe | Message>) => {
  try {
    if ("module" in data) {
      instance = await Instance.start(data);
    }
    report({ answer: "call" in data ? instance?.send(data) : undefined });
  } catch (error) {
    report({ error });
  }
};
