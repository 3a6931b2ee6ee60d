// One instance of a module, in this thread. It moves requests, replies and files in and out.

import { ERROR_CODES, messageOf, SamebitError } from "./errors.ts";
import { onWorkerError, workerScript } from "./host.ts";
import type { Answer, Call, Channel, Message, NamedBytes, Recipe, Reply } from "./protocol.ts";

/** What CMakeLists.txt has Emscripten export. Addresses come as signed 32-bit numbers. */
interface Exports {
  _malloc(size: number): number;
  _free(address: number): void;
  _samebit_call(request: number, size: number): number;
  _samebit_forget(): void;
  UTF8ToString(address: number): string;
  PThread: { unusedWorkers: Worker[]; terminateAllThreads(): void };
  FS: {
    filesystems: { MEMFS: unknown };
    mount(system: unknown, options: object, path: string): void;
    unmount(path: string): void;
    mkdirTree(path: string): void;
    chdir(path: string): void;
    writeFile(path: string, bytes: Uint8Array, options: { canOwn: boolean }): void;
    readFile(path: string): Uint8Array<ArrayBuffer>;
  };
}

type Outcome<C extends Call> = { reply: Reply<C> } | { code: number; message: string };

const PAGE = 2 ** 16;
const MEBIBYTE = 2 ** 20;
const INITIAL_MEMORY = 16 * MEBIBYTE;
const FOLDER = "/tmp";

/** Shared memory reserves its addresses at once. A phone may not have as many as are asked for. */
function reserveMemory(most: number): { memory: WebAssembly.Memory; most: number } {
  try {
    const limits = { initial: INITIAL_MEMORY / PAGE, maximum: Math.floor(most / PAGE) };
    return { memory: new WebAssembly.Memory({ ...limits, shared: true }), most };
  } catch (cause) {
    if (most >= 2 * INITIAL_MEMORY) {
      return reserveMemory(most / 2);
    }
    throw new SamebitError("out_of_memory", `cannot get memory: ${messageOf(cause)}`, { cause });
  }
}

/** Gives nothing if a thread's worker cannot start, as under a strict content security policy. */
async function instantiate(
  { module, script, threads }: Recipe,
  wasmMemory: WebAssembly.Memory,
): Promise<Exports | undefined> {
  const { default: make } = (await import(/* @vite-ignore */ /* webpackIgnore: true */ script)) as {
    default: (settings: object) => Promise<Exports>;
  };
  return new Promise((resolve, reject) => {
    // Emscripten adds the exports to this object, and has made the workers before it instantiates.
    const settings = {
      threads,
      wasmMemory,
      mainScriptUrlOrBlob: threads === 1 ? undefined : workerScript(script),
      instantiateWasm(
        imports: WebAssembly.Imports,
        receive: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
      ) {
        const { PThread } = settings as unknown as Exports;
        for (const worker of PThread.unusedWorkers) {
          onWorkerError(worker, () => {
            PThread.terminateAllThreads();
            resolve(undefined);
          });
        }
        WebAssembly.instantiate(module, imports).then((instance) => {
          receive(instance, module);
        }, reject);
      },
    };
    make(settings).then(resolve, reject);
  });
}

export class Instance implements Channel {
  readonly threads: number;
  readonly #exports: Exports;
  readonly #memory: WebAssembly.Memory;
  readonly #mostMemory: number;

  private constructor(exports: Exports, memory: WebAssembly.Memory, recipe: Recipe) {
    this.threads = recipe.threads;
    this.#exports = exports;
    this.#memory = memory;
    this.#mostMemory = recipe.memory;
  }

  static async start(recipe: Recipe): Promise<Instance> {
    const { memory, most } = reserveMemory(recipe.memory);
    const exports = await instantiate(recipe, memory).catch((cause: unknown) => {
      const text = `cannot start '${recipe.script}': ${messageOf(cause)}`;
      throw new SamebitError("io", text, { cause });
    });
    return exports
      ? new Instance(exports, memory, { ...recipe, memory: most })
      : Instance.start({ ...recipe, threads: 1 });
  }

  get memory(): number {
    return this.#memory.buffer.byteLength;
  }

  send<C extends Call>({ call, request, files, collect }: Message<C>): Answer<C> {
    if (files === undefined) {
      return { reply: this.#exchange(call, request), collected: undefined };
    }
    const { FS } = this.#exports;
    FS.mount(FS.filesystems.MEMFS, {}, FOLDER);
    try {
      FS.chdir(FOLDER);
      for (const file of files) {
        this.#place(file);
      }
      const reply = this.#exchange(call, request);
      return { reply, collected: collect === undefined ? undefined : FS.readFile(collect) };
    } finally {
      FS.chdir("/");
      FS.unmount(FOLDER);
    }
  }

  close(): void {
    this.#exports.PThread.terminateAllThreads();
  }

  #place({ name, bytes }: NamedBytes): void {
    const { FS } = this.#exports;
    try {
      FS.mkdirTree(`${FOLDER}/${name}`.replace(/[^/]*$/, ""));
      FS.writeFile(name, bytes, { canOwn: true });
    } catch (cause) {
      throw new SamebitError("invalid_argument", `'${name}' cannot name a file`, { cause });
    }
  }

  #exchange<C extends Call>(call: C, request: object): Reply<C> {
    const blocks: number[] = [];
    const copyIn = (bytes: Uint8Array) => {
      const address = bytes.length < 2 ** 31 ? this.#exports._malloc(bytes.length) >>> 0 : 0;
      if (address === 0) {
        throw this.#outOfMemory(`cannot allocate ${bytes.length} bytes`);
      }
      blocks.push(address);
      this.#bytesAt(address, bytes.length).set(bytes);
      return { address, size: bytes.length };
    };
    try {
      const text = JSON.stringify([call, request], (_key, value: unknown) => {
        if (value instanceof Uint8Array) {
          return copyIn(value);
        }
        return typeof value === "string" ? value.toWellFormed() : value;
      });
      const { address, size } = copyIn(new TextEncoder().encode(text));
      const outcome = this.#outcomeAt<C>(this.#enter(address, size));
      if ("reply" in outcome) {
        return outcome.reply;
      }
      const code = ERROR_CODES[outcome.code] ?? "run_failed";
      throw code === "out_of_memory"
        ? this.#outOfMemory(outcome.message)
        : new SamebitError(code, outcome.message);
    } finally {
      this.#exports._samebit_forget();
      for (const block of blocks) {
        this.#exports._free(block);
      }
    }
  }

  /** The engine reports all failures in its reply. Whatever it throws has cut it off midway. */
  #enter(request: number, size: number): number {
    try {
      return this.#exports._samebit_call(request, size) >>> 0;
    } catch (cause) {
      throw new SamebitError("crashed", `the module has stopped: ${messageOf(cause)}`, { cause });
    }
  }

  #outcomeAt<C extends Call>(text: number): Outcome<C> {
    if (text === 0) {
      throw this.#outOfMemory("out of memory");
    }
    return JSON.parse(this.#exports.UTF8ToString(text), (key, value: unknown) => {
      if (key !== "data" || Array.isArray(value)) {
        return value;
      }
      const { address, size } = value as { address: number; size: number };
      return this.#bytesAt(address, size).slice();
    }) as Outcome<C>;
  }

  #bytesAt(address: number, size: number): Uint8Array {
    // Any thread may have grown the memory. Growing by nothing brings `buffer` up to date.
    if (address + size > this.memory) {
      this.#memory.grow(0);
    }
    return new Uint8Array(this.#memory.buffer, address, size);
  }

  #outOfMemory(fact: string): SamebitError {
    const most = Math.floor(this.#mostMemory / MEBIBYTE);
    return new SamebitError(
      "out_of_memory",
      `${fact}. Here all models and their runs must fit in ${most} MiB, ` +
        "and a model needs twice its size while it loads.",
    );
  }
}
