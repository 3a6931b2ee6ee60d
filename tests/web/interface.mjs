// The package's behaviour, as cases that test_interface.py runs in each host.

const show = (value) =>
  JSON.stringify(value, (_, x) => {
    if (ArrayBuffer.isView(x)) return Array.from(x);
    return typeof x === "bigint" ? `${x}n` : x;
  });

function same(actual, expected) {
  if (show(actual) !== show(expected)) throw new Error(`${show(actual)} is not ${show(expected)}`);
}

async function refused(promise, code, pattern) {
  const error = await promise.then(
    () => new Error("nothing was refused"),
    (error) => error,
  );
  if (error.code !== code || !pattern.test(error.message)) throw error;
}

const MEBIBYTE = 2 ** 20;

function casesFor(samebit, urlOf, bytesOf) {
  const { env, fingerprint, InferenceSession, info, Tensor } = samebit;
  const floats = (...values) => new Tensor("float32", values);
  const int64 = (value) => new Tensor("int64", [value]);

  async function using(name, work, options) {
    const session = await InferenceSession.create(urlOf(name), options);
    try {
      return await work(session);
    } finally {
      await session.release();
    }
  }
  const addsOne = () =>
    using("add.onnx", async (s) => same((await s.run({ x: floats(1, 2) })).y.data, [2, 3]));

  return {
    async "a model loads from each kind of source"() {
      const bytes = await bytesOf("add.onnx");
      const padded = Uint8Array.of(9, ...bytes, 9).buffer;
      const sources = [[new URL(urlOf("add.onnx"))], [bytes], [bytes.buffer], [new Blob([bytes])]];
      for (const source of [...sources, [padded, 1, bytes.length]]) {
        const session = await InferenceSession.create(...source);
        same((await session.run({ x: floats(4) })).y.data, [5]);
        await session.release();
      }
      same(bytes, await bytesOf("add.onnx"));
    },

    "a session describes its inputs and outputs": () =>
      using("add.onnx", (session) => {
        same([session.inputNames, session.outputNames], [["x"], ["y", "z"]]);
        same(session.inputMetadata, [{ name: "x", isTensor: true, type: "float32", shape: ["N"] }]);
      }),

    "fetches name tensors, or give tensors to write into": () =>
      using("add.onnx", async (session) => {
        const x = floats(1, 2);
        same(Object.keys(await session.run({ x }, ["z"])), ["z"]);
        same((await session.run({ x }, ["inner"])).inner.data, [-2, -3]);
        const y = floats(0, 0);
        const outputs = await session.run({ x }, { y, z: null });
        same([outputs.y === y, y.data, outputs.z.data], [true, [2, 3], [2, 3]]);
        await refused(
          session.run({ x }, { y: floats(0) }),
          "invalid_argument",
          /'y' is float32\[2]/,
        );
      }),

    "a view of part of a buffer is an input, and outputs outlive their session": async () => {
      const x = new Tensor("float32", new Float32Array([7, 1, 2, 7]).subarray(1, 3), [2]);
      const { y } = await using("add.onnx", (session) => session.run({ x }));
      await addsOne();
      same(
        [y instanceof Tensor, y.data, y.data.buffer instanceof ArrayBuffer],
        [true, [2, 3], true],
      );
    },

    "runs at the same time each get their own result": () =>
      using("add.onnx", async (session) => {
        const results = await Promise.all([1, 2, 3].map((x) => session.run({ x: floats(x) })));
        same(
          results.map(({ y }) => y.data),
          [[2], [3], [4]],
        );
      }),

    async "external data comes from a URL, a Blob or bytes"() {
      const path = "./weights/w.bin";
      const bytes = await bytesOf(path);
      for (const data of [urlOf(path), new Blob([bytes]), bytes]) {
        const run = (session) => session.run({ x: floats(1, 1, 1) });
        const { y } = await using("external.onnx", run, { externalData: [{ path, data }] });
        same(y.data, [1, 2, 3]);
      }
      await refused(using("external.onnx"), "file_not_found", /'weights\/w.bin'.*externalData/);
    },

    "strings, halves and sequences of maps pass": () =>
      using("kinds.onnx", async (session) => {
        const words = ["", "é😀", '"\0\n'];
        const outputs = await session.run({
          words: new Tensor("string", words),
          half: new Tensor("float16", new Uint16Array([0x3e00]), [1]),
          scores: new Tensor("float32", [0.25, 0.75], [1, 2]),
        });
        same([outputs.echo.data, outputs.whole.data], [words, [1.5]]);
        const [{ keys, values }] = outputs.table;
        same(
          [keys.data, values.data],
          [
            [4n, 5n],
            [0.25, 0.75],
          ],
        );
      }),

    "a fingerprint takes outputs in the model's order, whatever their names": () =>
      using("numbered.onnx", async (session) => {
        const outputs = await session.run({ x: floats(1) });
        same(session.outputNames, ["20", "3", "__proto__", "3"]);
        same(
          await fingerprint(outputs),
          await fingerprint([floats(-1), floats(1), floats(2), floats(1)]),
        );
        await refused(fingerprint({ ...outputs }), "invalid_argument", /loses its order/);
        await refused(fingerprint(session.run({ x: floats(1) })), "invalid_argument", /Promise/);
      }),

    "a string that is not UTF-8 is refused, and not changed": () =>
      using("latin.onnx", (session) => refused(session.run({}), "unsupported", /caf\\xe9/)),

    "a framework's proxies of sessions and tensors work": () =>
      using("add.onnx", async (session) => {
        const reactive = (object) =>
          new Proxy(object, {
            get: (target, key) =>
              Array.isArray(target[key]) ? reactive(target[key]) : target[key],
          });
        const outputs = await reactive(session).run({ x: reactive(floats(1)) }, { timeout: null });
        same(outputs.y.data, [2]);
        await refused(session.run({ x: floats(1) }, [0n]), "invalid_argument", /'0'/);
        await refused(session.run({ x: floats(1) }, "y"), "invalid_argument", /names or options/);
      }),

    "a tensor of bytes may have 300 million elements, and none may take 2 GiB": async () => {
      await using("bytes.onnx", async (s) =>
        same((await s.run({ shape: int64(3e8) })).y.data, [7]),
      );
      await using("fill.onnx", async (session) => {
        for (const count of [2 ** 29, 2 ** 30 - 1, 2 ** 30, 2 ** 32 + 2]) {
          await refused(session.run({ shape: int64(count) }), "out_of_memory", /address|elements/);
        }
      });
    },

    async "the seed and the run's index decide random numbers"() {
      const draw = (seed, runIndex) =>
        using("random.onnx", async (s) => fingerprint(await s.run({}, { runIndex })), { seed });
      const draws = [await draw(1, 0), await draw(1n, 0), await draw(2, 0), await draw(1, 1)];
      same([draws[0] === draws[1], new Set(draws).size], [true, 3]);
      await refused(draw(-1, 0), "invalid_argument", /seed must be a whole number/);
    },

    async "errors keep the engine's messages"() {
      await refused(using("page.html"), "malformed_file", /'page.html' is not an ONNX model.*HTML/);
      await refused(using("absent.onnx"), "file_not_found", /absent.onnx/);
      await refused(InferenceSession.create(new Uint8Array()), "malformed_file", /empty/);
      await refused(InferenceSession.create(42), "invalid_argument", /URL/);
      await using("add.onnx", async (session) => {
        const wrong = (inputs, pattern) =>
          refused(session.run(inputs), "invalid_argument", pattern);
        await wrong({}, /'x'/);
        await wrong({ X: floats(1) }, /'X'.*'x'/);
        await wrong({ x: int64(1) }, /int64.*float32|float32.*int64/);
        await wrong({ x: [1, 2] }, /input 'x' is not a tensor/);
        await wrong({ x: { type: "float32", dims: [1], data: new Int32Array(1) } }, /Float32Array/);
        await wrong({ x: { type: "float32", dims: [2], data: new Float32Array(1) } }, /8 bytes/);
        await wrong({ x: { type: "float32", dims: [-1], data: new Float32Array(1) } }, /negative/);
        same((await session.run({ x: floats(1) })).y.data, [2]);
      });
    },

    async "a released session refuses to run"() {
      const session = await using("add.onnx", (session) => session);
      await session.release();
      await refused(session.run({ x: floats(1) }), "invalid_argument", /released/);
    },

    "a timeout ends an endless run": () =>
      using("endless.onnx", (session) =>
        refused(session.run({ x: floats(1) }, { timeout: 20 }), "cancelled", /./),
      ),

    "graphs nest as deeply as the limit allows": () =>
      using("deep.onnx", async (session) => {
        const inputs = { x: floats(3), c: new Tensor("bool", [true], []) };
        same(Object.values(await session.run(inputs))[0].data, [-3]);
      }),

    async "limits can be set"() {
      env.samebit.limits = { graph_depth: 4 };
      await refused(using("deep.onnx"), "limit_exceeded", /graph_depth=4 of env.samebit.limits/);
      env.samebit.limits = { depth: 4 };
      await refused(using("add.onnx"), "invalid_argument", /there is no limit 'depth'/);
      env.samebit.limits = {};
      await addsOne();
    },

    async "what does not fit the memory is an error, after which the module works"() {
      env.samebit.memory = 64 * MEBIBYTE;
      await using("fill.onnx", async (session) => {
        const tooLarge = (promise) => refused(promise, "out_of_memory", /must fit in 64 MiB/);
        await tooLarge(using("large.onnx"));
        await tooLarge(session.run({ shape: int64(20 * MEBIBYTE) }));
        await tooLarge(fingerprint([new Tensor("uint8", new Uint8Array(64 * MEBIBYTE))]));
        same((await session.run({ shape: int64(8 * MEBIBYTE) })).y.size, 8 * MEBIBYTE);
      });
      delete env.samebit.memory;
    },

    "addresses above 2 GiB work, and 4 GiB is the end": () =>
      using("hold.onnx", async (session) => {
        const run = (count) => session.run({ count: new Tensor("int64", [count], []) });
        same((await run(5)).y.data, [5]);
        same((await info()).memory > 2 ** 31, true);
        await refused(run(9), "out_of_memory", /must fit in 4096 MiB/);
        same((await run(1)).y.data, [1]);
      }),

    async "a released model's memory is used again"() {
      await using("add.onnx", async () => {
        const sizes = [];
        for (let round = 0; round < 4; ++round) {
          await using("large.onnx", (session) => session.run({ x: int64(0) }));
          sizes.push((await info()).memory);
        }
        same([sizes[0] > 80 * MEBIBYTE, sizes[3]], [true, sizes[0]]);
      });
    },

    async "a module that cannot be loaded is an error, and is tried again"() {
      env.samebit.folder = urlOf("absent");
      await refused(info(), "file_not_found", /absent\/wasm/);
      env.samebit.folder = urlOf("pages");
      await refused(info(), "file_not_found", /is not WebAssembly.*env.samebit.folder/);
      delete env.samebit.folder;
      await addsOne();
    },
  };
}

export async function run({ script, folder, flags }, root) {
  const samebit = await import(new URL(script, root));
  Object.assign(samebit.env.wasm, flags);
  const urlOf = (name) => new URL(`${folder}/${name}`, root).href;
  const bytesOf = async (name) =>
    new Uint8Array(
      root.startsWith("file:")
        ? process.getBuiltinModule("fs").readFileSync(new URL(urlOf(name)))
        : await (await fetch(urlOf(name))).arrayBuffer(),
    );
  const outcomes = {};
  for (const [name, test] of Object.entries(casesFor(samebit, urlOf, bytesOf))) {
    outcomes[name] = await test().then(
      () => "passed",
      (error) => `${error.code}: ${error.stack}`,
    );
  }
  return outcomes;
}

/** For each of some instances, whether its memory outlives its last session. It needs `gc`. */
export async function survivors({ folder }, root) {
  const memories = [];
  const { Memory } = WebAssembly;
  WebAssembly.Memory = function (limits) {
    const memory = new Memory(limits);
    memories.push(new WeakRef(memory));
    return memory;
  };
  const { env, InferenceSession } = await import(new URL("samebit/index.js", root));
  for (const threads of [1, 2, 2]) {
    env.wasm.numThreads = threads;
    await (await InferenceSession.create(new URL(`${folder}/large.onnx`, root))).release();
  }
  for (let round = 0; round < 50 && memories.some((memory) => memory.deref()); ++round) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    globalThis.gc();
  }
  return memories.map((memory) => memory.deref() !== undefined);
}
