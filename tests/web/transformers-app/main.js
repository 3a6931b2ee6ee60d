// An ordinary program for transformers.js, which knows nothing of samebit.

import { env, LogitsProcessorList, pipeline } from "@huggingface/transformers";

env.allowRemoteModels = false;
env.allowLocalModels = true;

const bitsOf = (floats) => Array.from(new Uint32Array(floats.slice().buffer));

async function embed(sentence, options) {
  const extractor = await pipeline("feature-extraction", "minilm", options);
  const states = await extractor(sentence);
  const tokens = extractor.tokenizer.encode(sentence);
  await extractor.dispose();
  return { tokens, bits: bitsOf(states.data) };
}

async function generate(prompt, count) {
  const generator = await pipeline("text-generation", "smollm2", { dtype: "q4" });
  const steps = [];
  const logits_processor = new LogitsProcessorList();
  logits_processor.push(([tokens], logits) => {
    steps.push({ tokens: tokens.map(Number), bits: bitsOf(logits.data) });
    return logits;
  });
  const [{ generated_text }] = await generator(prompt, { max_new_tokens: count, logits_processor });
  return { text: generated_text, steps };
}

async function main() {
  const { sentence, prompt, count } = await (await fetch("job.json")).json();
  return {
    "model.onnx": await embed(sentence, { dtype: "fp32" }),
    "model_quantized.onnx": await embed(sentence),
    generated: await generate(prompt, count),
  };
}

const outcome = await main().catch((error) => ({ error: `${error}\n${error.stack}` }));
await fetch("outcome", { method: "POST", body: JSON.stringify(outcome) });
