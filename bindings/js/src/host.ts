// What differs between Node and a browser.

import { messageOf, SamebitError } from "./errors.ts";

/** Node's modules are asked for at run time, so that a bundler does not look for them. */
const node = "process" in globalThis && "getBuiltinModule" in process ? process : undefined;

export const isNode = node !== undefined;

/** The threads that the module can keep busy. A page must be cross-origin isolated to have any. */
export function availableThreads(): number {
  return node?.getBuiltinModule("node:os").availableParallelism() ?? navigator.hardwareConcurrency;
}

export function canShareMemory(): boolean {
  return isNode || globalThis.crossOriginIsolated;
}

/** A worker's script must come from the page's own origin, but may import one from another. */
export function workerScript(address: string): string {
  if (node) {
    return node.getBuiltinModule("node:url").fileURLToPath(address);
  }
  if (new URL(address).origin === globalThis.origin) {
    return address;
  }
  const source = `import ${JSON.stringify(address)};`;
  return URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
}

/** Takes over from any handler that is added later, such as Emscripten's, which would throw. */
export function onWorkerError(worker: Worker, handle: () => void): void {
  if (node) {
    Object.defineProperty(worker, "onerror", { get: () => handle, set: () => undefined });
    (worker as unknown as NodeJS.EventEmitter).on("error", handle);
    return;
  }
  worker.addEventListener("error", (event) => {
    event.stopImmediatePropagation();
    handle();
  });
}

/** The full form of a URL or, in Node, of a path. */
export function resolveAddress(address: string): string {
  if (node) {
    return URL.canParse(address)
      ? address
      : node.getBuiltinModule("url").pathToFileURL(address).href;
  }
  return new URL(address, location.href).href;
}

/** Reads a URL or, in Node, a path. */
export async function download(address: string | URL): Promise<Uint8Array<ArrayBuffer>> {
  const text = String(address);
  let response: Response;
  try {
    if (node && !/^(https?|blob|data):/.test(text)) {
      const path = text.startsWith("file:") ? new URL(text) : text;
      const { buffer, byteOffset, length } = await node
        .getBuiltinModule("node:fs/promises")
        .readFile(path);
      return new Uint8Array(buffer, byteOffset, length);
    }
    response = await fetch(address);
    if (response.ok) {
      return new Uint8Array(await response.arrayBuffer());
    }
  } catch (cause) {
    const code = (cause as { code?: unknown }).code === "ENOENT" ? "file_not_found" : "io";
    throw new SamebitError(code, `cannot read '${text}': ${messageOf(cause)}`, { cause });
  }
  throw new SamebitError(
    response.status === 404 ? "file_not_found" : "io",
    `cannot read '${text}': the server answers ${response.status}`,
  );
}

/** Lets a page paint and take input. A timer would wait for a second in a hidden tab. */
export function yieldToHost(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(null);
  });
}
