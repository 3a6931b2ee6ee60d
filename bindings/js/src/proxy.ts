// An instance in a worker of its own, which keeps a page responsive. worker.ts is the other end.

import { type ErrorCode, SamebitError } from "./errors.ts";
import { workerScript } from "./host.ts";
import type { Answer, Call, Channel, Message, Recipe } from "./protocol.ts";

/** The worker answers each thing that it is sent, in order. The first is a Recipe. */
export type Report = { memory: number; threads: number } & (
  { answer: Answer | undefined } | { code: ErrorCode; message: string }
);

export class Proxied implements Channel {
  memory = 0;
  threads = 1;
  #failure: SamebitError | undefined;
  readonly #worker: Worker;
  readonly #waiting: { resolve(answer: unknown): void; reject(error: Error): void }[] = [];

  private constructor(script: string) {
    this.#worker = new Worker(workerScript(script), { type: "module" });
    this.#worker.onmessage = ({ data }: MessageEvent<Report>) => {
      this.memory = data.memory;
      this.threads = data.threads;
      const caller = this.#waiting.shift();
      if ("answer" in data) {
        caller?.resolve(data.answer);
      } else {
        caller?.reject(new SamebitError(data.code, data.message));
      }
    };
    this.#worker.onerror = (event) => {
      this.#stop(event.message || `cannot load '${script}'`);
    };
  }

  static async start(script: string, recipe: Recipe): Promise<Proxied> {
    const proxied = new Proxied(script);
    try {
      await proxied.#post(recipe);
    } catch (error) {
      proxied.close();
      throw error;
    }
    return proxied;
  }

  send<C extends Call>(message: Message<C>): Promise<Answer<C>> {
    return this.#post(message) as Promise<Answer<C>>;
  }

  close(): void {
    this.#stop("it was ended");
  }

  #post(content: Recipe | Message): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#failure) {
        throw this.#failure;
      }
      this.#worker.postMessage(content);
      this.#waiting.push({ resolve, reject });
    });
  }

  /** The worker's own workers end with it. */
  #stop(reason: string): void {
    this.#worker.terminate();
    this.#failure ??= new SamebitError("crashed", `samebit's worker has stopped: ${reason}`);
    for (const caller of this.#waiting.splice(0)) {
      caller.reject(this.#failure);
    }
  }
}
