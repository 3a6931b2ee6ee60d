// What passes between the package and a module, whose side of it is native/calls.cc. All of it can
// be posted to a worker. Numbers that may need 64 bits are text.

export interface WireTensor {
  /** ONNX's number for the element type. */
  type: number;
  dims: readonly number[];
  /** Strings, or else ONNX's raw data. */
  data: Uint8Array | readonly string[];
}

export type WireValue = WireTensor | WireValue[] | { keys: WireTensor; values: WireTensor } | null;
export type WireEntries = [name: string, value: WireValue][];

export interface WireMetadata {
  name: string;
  isTensor: boolean;
  type: number;
  shape: (number | string)[];
}

export interface WireOptions {
  backend: string;
  threads: number;
  seed: string;
  quantizesActivations: boolean;
}

export interface SelftestResult {
  family: string;
  kernel: string;
  /** A target, or "reference" for the operators' definitions. */
  target: string;
  fingerprint: string;
  expected: string;
}

/** Each call's request and reply. */
interface Calls {
  start: [
    { limits: Record<string, string> },
    { version: string; target: string; numerics: number; families: number },
  ];
  load: [
    { model: string; options: WireOptions },
    { session: number; inputs: WireMetadata[]; outputs: WireMetadata[] },
  ];
  run: [
    {
      session: number;
      inputs: WireEntries;
      outputs: readonly string[];
      runIndex: string | undefined;
      timeout: string | undefined;
    },
    WireValue[],
  ];
  release: [{ session: number }, null];
  read: [
    { session: number; file: string; input: string | undefined },
    { values: WireEntries; notes: string[] },
  ];
  fingerprint: [{ values: WireValue[] }, string];
  trace: [
    {
      model: string;
      options: WireOptions;
      inputs: WireEntries;
      hashesOnly: boolean;
      output: string;
    },
    null,
  ];
  selftest: [{ family: number }, SelftestResult[]];
}

export type Call = keyof Calls;
export type Reply<C extends Call> = Calls[C][1];

export interface NamedBytes {
  /** A relative path. */
  name: string;
  bytes: Uint8Array;
}

export interface Message<C extends Call = Call> {
  call: C;
  request: Calls[C][0];
  /** The files that the module can read during the call. */
  files?: NamedBytes[];
  /** The name of a file that the call writes. */
  collect?: string;
}

export interface Answer<C extends Call = Call> {
  reply: Reply<C>;
  collected: Uint8Array<ArrayBuffer> | undefined;
}

/** What an instance of a module is made from. */
export interface Recipe {
  module: WebAssembly.Module;
  /** The address of the JavaScript that Emscripten wrote for it. */
  script: string;
  threads: number;
  /** The most bytes that its memory may grow to. */
  memory: number;
}

/** An instance, in this thread or in a worker. */
export interface Channel {
  /** The size of its memory, in bytes. */
  readonly memory: number;
  /** As the recipe asks, or 1 if the host would not start the workers. */
  readonly threads: number;
  send<C extends Call>(message: Message<C>): Answer<C> | Promise<Answer<C>>;
  close(): void;
}
