// @ts-check

import { fingerprint, InferenceSession, info, Tensor } from "samebit";

/** @param {string} folder Where the demo's two files are. */
export async function readDigit(folder) {
  /** @type {InferenceSession.SessionOptions} */
  const options = { executionProviders: ["wasm"], graphOptimizationLevel: "all" };
  const session = await InferenceSession.create(`${folder}/model.onnx`, options);
  const { inputs } = await session.readInputs(`${folder}/seven.npy`, "image");
  const { data, dims } = /** @type {import("samebit").TypedTensor<"float32">} */ (inputs.image);
  const outputs = await session.run({ image: new Tensor("float32", data, dims) });
  const { threads } = await info();
  return { digit: Number(outputs.digit.data[0]), fingerprint: await fingerprint(outputs), threads };
}
