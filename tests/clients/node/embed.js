// usage: node embed.js MODEL OUTPUT TOKEN...
import { readFileSync, writeFileSync } from "node:fs";
import ort from "onnxruntime-node";

const [model, output, ...tokens] = process.argv.slice(2);
const row = (value) =>
  new ort.Tensor("int64", BigInt64Array.from(tokens, value), [1, tokens.length]);

const session = await ort.InferenceSession.create(model, { intraOpNumThreads: 2 });
const results = await session.run({
  input_ids: row(BigInt),
  attention_mask: row(() => 1n),
  token_type_ids: row(() => 0n),
});
writeFileSync(output, results[session.outputNames[0]].data);
console.log(readFileSync("/proc/self/maps", "utf8"));
