// Describes a model's inputs and outputs in a line each.

import type { InferenceSession, TensorLike, Value } from "samebit";

const MOST_ELEMENTS = 12;

export function describeInput(input: InferenceSession.ValueMetadata): string {
  if (!input.isTensor) {
    return input.name;
  }
  return `${input.name}: ${input.type}[${input.shape.map((size) => (size === "" ? "?" : size)).join(", ")}]`;
}

/** The fewest digits that still tell this float32 from its neighbours. */
function shortest(value: number): string {
  const candidates = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return String(candidates.find((candidate) => Math.fround(candidate) === value) ?? value);
}

function listOf<T>(items: ArrayLike<T>, describe: (item: T) => string): string {
  const first = Array.from({ length: Math.min(items.length, MOST_ELEMENTS) }, (_, place) =>
    describe(items[place] as T),
  );
  return `[${[...first, ...(items.length > MOST_ELEMENTS ? ["…"] : [])].join(", ")}]`;
}

function describeTensor({ type, dims, data }: TensorLike): string {
  const elements = listOf(data as unknown as ArrayLike<number | bigint | string>, (element) => {
    if (typeof element === "string") {
      return JSON.stringify(element);
    }
    return type === "float32" ? shortest(Number(element)) : String(element);
  });
  // JavaScript has no array of these types, so they come as the integers that hold their bits.
  const isBits =
    /float|int[24]$/.test(type) && (data instanceof Uint8Array || data instanceof Uint16Array);
  return `${type}[${dims.join(", ")}] ${isBits ? "stored as " : ""}${elements}`;
}

export function describeValue(value: Value): string {
  if (value === null) {
    return "nothing";
  }
  if ("dims" in value) {
    return describeTensor(value);
  }
  return "length" in value
    ? `a sequence of ${value.length}: ${listOf(value, describeValue)}`
    : `a map from ${describeTensor(value.keys)} to ${describeTensor(value.values)}`;
}
