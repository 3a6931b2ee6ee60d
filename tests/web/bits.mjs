// What test_bits.py has each host compute.

import { load } from "./workload.mjs";

async function start({ threads, simd, folder, fakesProbe }, root) {
  if (fakesProbe) {
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (source, imports) =>
      imports ? instantiate(source, imports) : { instance: { exports: { fuses: () => 1 } } };
  }
  const samebit = await import(new URL("samebit/index.js", root));
  Object.assign(samebit.env.wasm, { numThreads: threads, simd });
  samebit.env.samebit.folder = folder;
  return samebit;
}

export async function selftest(job, root) {
  const samebit = await start(job, root);
  return { ...(await samebit.info()), ...(await samebit.selftest()) };
}

async function runCase(samebit, { model, sets }, address) {
  const session = await samebit.InferenceSession.create(address(model));
  try {
    const fingerprints = [];
    for (const files of sets) {
      const inputs = {};
      for (const [name, file] of Object.entries(files)) {
        Object.assign(inputs, (await session.readInputs(address(file), name)).inputs);
      }
      fingerprints.push(await samebit.fingerprint(await session.run(inputs)));
    }
    return fingerprints;
  } finally {
    await session.release();
  }
}

export async function conformance(job, root) {
  const samebit = await start(job, root);
  // One download of all files is much quicker than thousands.
  const archive = new URL(job.archive, root);
  const bytes = new Uint8Array(
    archive.protocol === "file:"
      ? process.getBuiltinModule("fs").readFileSync(archive)
      : await (await fetch(archive)).arrayBuffer(),
  );
  const fileAt = ([name, begin, end]) => new File([bytes.subarray(begin, end)], name);
  const fingerprints = {};
  for (const [name, files] of Object.entries(job.cases)) {
    fingerprints[name] = await runCase(samebit, files, fileAt).catch(String);
  }
  return { ...(await samebit.info()), fingerprints };
}

export async function models(job, root) {
  const samebit = await start(job, root);
  const fingerprints = {};
  for (const [name, workload] of Object.entries(job.workloads)) {
    const { session, play } = await load(samebit, workload, root);
    fingerprints[name] = [];
    await play(async (outputs) => fingerprints[name].push(await samebit.fingerprint(outputs)));
    await session.release();
  }
  return { ...(await samebit.info()), fingerprints };
}
