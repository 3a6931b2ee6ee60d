// The instance that sessions share. WebAssembly's memory never shrinks, so the way to give it back
// is to drop the instance once nobody uses it.

import { currentSettings, type Settings } from "./env.ts";
import { SamebitError } from "./errors.ts";
import { chooseTarget, openChannel } from "./modules.ts";
import type { Answer, Call, Channel, Message, Reply } from "./protocol.ts";

/** The package's. build.ts defines it. */
declare const VERSION: string;

/** An idle instance with no more memory than this is kept, to save starting another. */
const SMALL_MEMORY = 2 ** 26;

export interface Info {
  /** "wasm_fma" for the module with the fused multiply-add, and "wasm" for the one that emulates it. */
  target: string;
  /** Output bits are the same in all releases that share this number. */
  numerics: number;
  threads: number;
  /** The size of the module's memory, in bytes. */
  memory: number;
}

export class Engine {
  /** The one that new sessions get, as long as the settings are those that it was started with. */
  static #current: Engine | undefined;

  readonly #settings: Settings;
  readonly #started: Promise<Reply<"start">>;
  #channel: Channel | undefined;
  #users = 0;

  private constructor(settings: Settings) {
    this.#settings = settings;
    this.#started = this.#start();
  }

  /** The caller must call leave() in the end. */
  static async join(): Promise<Engine> {
    const settings = currentSettings();
    let engine = Engine.#current;
    if (engine === undefined || JSON.stringify(engine.#settings) !== JSON.stringify(settings)) {
      if (engine && engine.#users === 0) {
        engine.#close();
      }
      engine = Engine.#current = new Engine(settings);
    }
    engine.#users += 1;
    await engine.#started;
    return engine;
  }

  static async use<T>(work: (engine: Engine) => Promise<T>): Promise<T> {
    const engine = await Engine.join();
    try {
      return await work(engine);
    } finally {
      engine.leave();
    }
  }

  leave(): void {
    this.#users -= 1;
    const isWorthKeeping = Engine.#current === this && (this.#channel?.memory ?? 0) <= SMALL_MEMORY;
    if (this.#users === 0 && !isWorthKeeping) {
      this.#close();
    }
  }

  get isRunning(): boolean {
    return this.#channel !== undefined;
  }

  get threads(): number {
    return this.#channel?.threads ?? 1;
  }

  async info(): Promise<Info & { families: number }> {
    return { ...(await this.#started), threads: this.threads, memory: this.#channel?.memory ?? 0 };
  }

  async send<C extends Call>(message: Message<C>): Promise<Answer<C>> {
    if (this.#channel === undefined) {
      throw new SamebitError("crashed", "this session's module has stopped; create it again");
    }
    try {
      return await this.#channel.send(message);
    } catch (error) {
      if (error instanceof SamebitError && error.code === "crashed") {
        this.#close();
      }
      throw error;
    }
  }

  async #start(): Promise<Reply<"start">> {
    try {
      const target = await chooseTarget(this.#settings);
      this.#channel = await openChannel(target, this.#settings);
      const { reply } = await this.send({
        call: "start",
        request: { limits: this.#settings.limits },
      });
      if (reply.target !== target || reply.version !== VERSION) {
        throw new SamebitError(
          "unsupported",
          `the file for ${target} of samebit ${VERSION} holds ${reply.target} of ${reply.version}; ` +
            "copy the package's dist folder again",
        );
      }
      return reply;
    } catch (error) {
      this.#close();
      throw error;
    }
  }

  #close(): void {
    this.#channel?.close();
    this.#channel = undefined;
    if (Engine.#current === this) {
      Engine.#current = undefined;
    }
  }
}
