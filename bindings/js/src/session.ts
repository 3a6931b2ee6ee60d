// onnxruntime-web's InferenceSession, on our engine.

import type { InferenceSession as Common, Tensor } from "onnxruntime-common";

import { Engine } from "./engine.ts";
import { wholeNumber } from "./env.ts";
import { SamebitError } from "./errors.ts";
import { readModel, readSource, type Source } from "./files.ts";
import { optionsToWire, type RunOptions, type SessionOptions } from "./options.ts";
import type { Reply, WireMetadata } from "./protocol.ts";
import {
  bytesOfView,
  fromWire,
  inputsToWire,
  recordOf,
  type TensorLike,
  typeName,
  type Value,
  type Values,
} from "./values.ts";

/** Names of tensors, or an object that has for each a tensor to write into, or null. */
type Fetches = readonly string[] | Readonly<Record<string, TensorLike | null>>;

function metadataOf(values: WireMetadata[], options: SessionOptions): Common.ValueMetadata[] {
  const sizes = new Map<unknown, number>(Object.entries(options.freeDimensionOverrides ?? {}));
  return values.map(({ name, isTensor, type, shape }) =>
    isTensor
      ? {
          name,
          isTensor,
          type: typeName(type) as Tensor.Type,
          shape: shape.map((size) => sizes.get(size) ?? size),
        }
      : { name, isTensor },
  );
}

function isFetches(
  argument: Fetches | RunOptions,
  outputs: readonly string[],
): argument is Fetches {
  const isTarget = ([name, value]: [string, unknown]) =>
    value === null ? outputs.includes(name) : "dims" in Object(value);
  if (Object(argument) !== argument) {
    throw new SamebitError("invalid_argument", "what follows the inputs must be names or options");
  }
  return Array.isArray(argument) || Object.entries(argument).some(isTarget);
}

function describe(value: Value): string {
  const { type, dims } = Object(value) as Partial<TensorLike>;
  return type && dims ? `${type}[${dims.join(", ")}]` : "no tensor";
}

function copyInto(target: TensorLike, result: Value, name: string): TensorLike {
  if (describe(target) !== describe(result)) {
    throw new SamebitError(
      "invalid_argument",
      `output '${name}' is ${describe(result)}, but the tensor given for it is ${describe(target)}`,
    );
  }
  const { data } = result as TensorLike;
  if (ArrayBuffer.isView(data)) {
    bytesOfView(target.data as ArrayBufferView).set(bytesOfView(data));
  } else {
    Object.assign(target.data, data);
  }
  return target;
}

export class InferenceSession implements Common {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly Common.ValueMetadata[];
  readonly outputMetadata: readonly Common.ValueMetadata[];
  // Not #private: a framework's reactive proxy of a session could not reach those.
  private engine: (() => Engine) | undefined;
  private readonly session: number;

  private constructor(engine: Engine, loaded: Reply<"load">, options: SessionOptions) {
    this.engine = () => engine;
    this.session = loaded.session;
    this.inputNames = loaded.inputs.map(({ name }) => name);
    this.outputNames = loaded.outputs.map(({ name }) => name);
    this.inputMetadata = metadataOf(loaded.inputs, options);
    this.outputMetadata = metadataOf(loaded.outputs, options);
  }

  /** Loads an .onnx or an .ort model. */
  static create(model: Source, options?: SessionOptions): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    model: Source,
    second: SessionOptions | number = {},
    length?: number,
    last: SessionOptions = {},
  ): Promise<InferenceSession> {
    if (typeof second === "number") {
      const buffer = model as ArrayBufferLike;
      const rest = buffer.byteLength - wholeNumber("byteOffset", second, 0, buffer.byteLength);
      const size = wholeNumber("byteLength", length ?? rest, 0, rest);
      return InferenceSession.create(new Uint8Array(buffer, second, size), last);
    }
    const reading = readModel(model, second.externalData);
    reading.catch(() => undefined); // It is awaited once the engine has started.
    const engine = await Engine.join();
    try {
      const files = await reading;
      const request = { model: files[0].name, options: optionsToWire(second, engine.threads) };
      const { reply } = await engine.send({ call: "load", request, files });
      return new InferenceSession(engine, reply, second);
    } catch (error) {
      engine.leave();
      throw error;
    }
  }

  /**
   * Computes the model's outputs, or the tensors that `fetches` names. Those may be any in the
   * main graph. A sequence, a map or an empty optional comes as the type Value describes it.
   */
  run(feeds: Values, options?: RunOptions): Promise<Record<string, Tensor>>;
  run(feeds: Values, fetches: Fetches, options?: RunOptions): Promise<Record<string, Tensor>>;
  async run(
    feeds: Values,
    second: Fetches | RunOptions = {},
    last: RunOptions = {},
  ): Promise<Values> {
    const [fetches, options] = isFetches(second, this.outputNames)
      ? [second, last]
      : [[], { ...second, ...last }];
    const targets = new Map(Array.isArray(fetches) ? [] : Object.entries(fetches as Values));
    const asked = Array.isArray(fetches) ? (fetches as string[]) : [...targets.keys()];
    const outputs = Array.from(asked.length > 0 ? asked : this.outputNames, String);
    const timeout = options.timeout ?? Infinity;
    if (options.terminate) {
      throw new SamebitError("cancelled", "the run was cancelled");
    }
    const { reply } = await this.open().send({
      call: "run",
      request: {
        session: this.session,
        inputs: inputsToWire(feeds),
        outputs,
        runIndex: options.runIndex?.toString(),
        timeout: timeout === Infinity ? undefined : String(Math.ceil(timeout)),
      },
    });
    return recordOf(
      outputs.map((name, place) => {
        const result = fromWire(reply[place] ?? null);
        const target = targets.get(name);
        return [name, target ? copyInto(target as TensorLike, result, name) : result];
      }),
    );
  }

  /**
   * Reads inputs as the command line does: all that an .npz file or a JSON object holds, or the one
   * named `input` from an .npy, .pb, JSON or CSV file. The notes say what had to be converted.
   */
  async readInputs(source: Source, input?: string): Promise<{ inputs: Values; notes: string[] }> {
    const file = await readSource(source);
    const request = { session: this.session, file: file.name, input };
    const { reply } = await this.open().send({ call: "read", request, files: [file] });
    const inputs = recordOf(reply.values.map(([name, value]) => [name, fromWire(value)]));
    return { inputs, notes: reply.notes };
  }

  /** Frees the model. Releasing the last session gives the module's memory back to the host. */
  async release(): Promise<void> {
    const engine = this.engine?.();
    this.engine = undefined;
    try {
      if (engine?.isRunning) {
        await engine.send({ call: "release", request: { session: this.session } });
      }
    } finally {
      engine?.leave();
    }
  }

  startProfiling(): void {
    // There is no profile to write. Programs for onnxruntime-web call this all the same.
  }

  endProfiling(): void {
    // As startProfiling().
  }

  private open(): Engine {
    if (this.engine === undefined) {
      throw new SamebitError("invalid_argument", "the session has been released");
    }
    return this.engine();
  }
}

type OwnSessionOptions = SessionOptions;
type OwnRunOptions = RunOptions;

/** The types that programs for onnxruntime-web find here. */
export declare namespace InferenceSession {
  type SessionOptions = OwnSessionOptions;
  type RunOptions = OwnRunOptions;
  type FeedsType = Common.FeedsType;
  type FetchesType = Common.FetchesType;
  type ReturnType = Common.ReturnType;
  type OnnxValueMapType = Common.OnnxValueMapType;
  type NullableOnnxValueMapType = Common.NullableOnnxValueMapType;
  type ValueMetadata = Common.ValueMetadata;
  type TensorValueMetadata = Common.TensorValueMetadata;
  type NonTensorValueMetadata = Common.NonTensorValueMetadata;
  type ExecutionProviderConfig = Common.ExecutionProviderConfig;
  type ExecutionProviderName = Common.ExecutionProviderName;
  type ExecutionProviderOption = Common.ExecutionProviderOption;
  type CpuExecutionProviderOption = Common.CpuExecutionProviderOption;
  type WebAssemblyExecutionProviderOption = Common.WebAssemblyExecutionProviderOption;
  type WebGLExecutionProviderOption = Common.WebGLExecutionProviderOption;
  type WebGpuExecutionProviderOption = Common.WebGpuExecutionProviderOption;
  type WebNNExecutionProviderOption = Common.WebNNExecutionProviderOption;
}
