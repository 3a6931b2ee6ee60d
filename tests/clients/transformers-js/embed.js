// usage: node embed.js FOLDER SENTENCE
import { readFileSync } from "node:fs";
import { env, pipeline } from "@huggingface/transformers";

const [folder, sentence] = process.argv.slice(2);
env.allowRemoteModels = false;
const embed = await pipeline("feature-extraction", folder, { dtype: "fp32" });
const states = await embed(sentence);
console.log(JSON.stringify([embed.tokenizer.encode(sentence), Array.from(states.data)]));
console.log(readFileSync("/proc/self/maps", "utf8"));
