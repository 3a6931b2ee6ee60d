// Times engines in turn, in one page. bench/browser.py calls this.

interface Engine {
  script: string;
  /** Which of samebit's modules it is. */
  target?: string;
}

interface Job {
  engines: Record<string, Engine>;
  threads: number;
  workload: { calls: unknown[] };
  rounds: number;
  /** For each turn. */
  milliseconds: number;
}

interface Package {
  env: { wasm: object };
  info?: () => Promise<{ target: string }>;
}

type Play = () => Promise<void>;

interface Workloads {
  load: (ort: unknown, workload: unknown, root: string) => Promise<{ play: Play }>;
}

/** Until then, an engine's hot functions may still be waiting for the optimising compiler. */
const WARM_UP_MILLISECONDS = 1000;
/** Idle workers spin for a while, and would take cores from the engine whose turn is next. */
const PAUSE_MILLISECONDS = 100;

async function sample(play: Play, milliseconds: number): Promise<number[]> {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  const samples: number[] = [];
  const deadline = performance.now() + milliseconds;
  do {
    const start = performance.now();
    await play();
    samples.push(performance.now() - start);
  } while (performance.now() < deadline);
  return samples;
}

/** For each engine, the milliseconds of a call in each of its passes through the workload. */
export async function time(job: Job, root: string): Promise<Record<string, number[]>> {
  const { load } = (await import(new URL("tests/workload.mjs", root).href)) as Workloads;
  const runners = [];
  for (const [name, { script, target }] of Object.entries(job.engines)) {
    const ort = (await import(new URL(script, root).href)) as Package;
    Object.assign(ort.env.wasm, {
      numThreads: job.threads,
      simd: target === "wasm" ? "fixed" : true,
    });
    if ((await ort.info?.())?.target !== target) {
      throw new Error(`this browser does not get the module ${String(target)}`);
    }
    const { play } = await load(ort, job.workload, root);
    await play();
    await sample(play, WARM_UP_MILLISECONDS);
    runners.push({ name, play, samples: [] as number[] });
  }
  for (let round = 0; round < job.rounds; ++round) {
    for (const { play, samples } of runners) {
      samples.push(...(await sample(play, job.milliseconds)));
    }
  }
  const calls = job.workload.calls.length;
  return Object.fromEntries(
    runners.map(({ name, samples }) => [name, samples.map((x) => x / calls)]),
  );
}
