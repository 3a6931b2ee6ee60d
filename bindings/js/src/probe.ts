// Finds out whether this engine's relaxed multiply-add rounds once. WebAssembly leaves that open.

/** probe.wat, in base 64. build.ts defines it. */
declare const PROBE: string;

/** Enough for V8 and SpiderMonkey to start their optimising compilers. It takes about a millisecond. */
const ROUNDS = 400_000;

export type Probe = () => boolean;

/** An engine without relaxed instructions gets a probe that always says no. */
export async function makeProbe(): Promise<Probe> {
  const bytes = Uint8Array.from(atob(PROBE), (character) => character.charCodeAt(0));
  if (!WebAssembly.validate(bytes)) {
    return () => false;
  }
  const { instance } = await WebAssembly.instantiate(bytes);
  const fuses = instance.exports["fuses"] as (...operands: number[]) => number;
  // With p digits, (2^p + 2) * 3 + 3 is 3 * 2^p + 8 if it is rounded once, and 4 more if twice.
  return () => fuses(ROUNDS, 3, 2 ** 24 + 2, 3 * 2 ** 24 + 8, 2 ** 53 + 2, 3 * 2 ** 53 + 8) === 1;
}
