// Plays a workload of bench/workload.py on any package that has onnxruntime-web's interface.

const ARRAYS = { float32: Float32Array, int32: Int32Array, int64: BigInt64Array, bool: Uint8Array };

function decode(ort, tensors) {
  return Object.fromEntries(
    Object.entries(tensors).map(([name, { type, dims, data }]) => {
      const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
      return [name, new ort.Tensor(type, new ARRAYS[type](bytes.buffer), dims)];
    }),
  );
}

/** Its `play` makes all the calls, and shows each result to `observe`. */
export async function load(ort, { model, externalData, calls, carried }, root) {
  const session = await ort.InferenceSession.create(new URL(model, root).href, {
    externalData: Object.entries(externalData).map(([path, data]) => ({
      path,
      data: new URL(data, root).href,
    })),
  });
  const inputs = calls.map((call) => decode(ort, call));
  async function play(observe) {
    let state = {};
    for (const call of inputs) {
      const outputs = await session.run({ ...call, ...state });
      await observe?.(outputs);
      state = {};
      for (const [name, place] of Object.entries(carried)) {
        state[name] = outputs[session.outputNames[place]];
      }
    }
  }
  return { session, play };
}
