// The values that callers give and get, and their form in the protocol.

import { Tensor } from "onnxruntime-common";

import { SamebitError } from "./errors.ts";
import type { WireEntries, WireTensor, WireValue } from "./protocol.ts";

/** A Tensor, or an object like one. Types that Tensor lacks, such as bfloat16, come in this form. */
export interface TensorLike {
  readonly type: string;
  readonly dims: readonly number[];
  readonly data: ArrayBufferView | readonly string[];
}

/** A tensor, a sequence, a map, or an empty optional. */
export type Value =
  TensorLike | readonly Value[] | { readonly keys: TensorLike; readonly values: TensorLike } | null;

export type Values = Readonly<Record<string, Value>>;

type ArrayType = new (buffer: ArrayBufferLike) => ArrayBufferView;

/** In the order of ONNX's numbers, from 1: the name, its array, and whether Tensor has the type. */
const TYPES: readonly (readonly [string, ArrayType, boolean])[] = [
  ["float32", Float32Array, true],
  ["uint8", Uint8Array, true],
  ["int8", Int8Array, true],
  ["uint16", Uint16Array, true],
  ["int16", Int16Array, true],
  ["int32", Int32Array, true],
  ["int64", BigInt64Array, true],
  ["string", Uint8Array, true],
  ["bool", Uint8Array, true],
  ["float16", Uint16Array, true],
  ["float64", Float64Array, true],
  ["uint32", Uint32Array, true],
  ["uint64", BigUint64Array, true],
  ["complex64", Float32Array, false],
  ["complex128", Float64Array, false],
  ["bfloat16", Uint16Array, false],
  ["float8_e4m3fn", Uint8Array, false],
  ["float8_e4m3fnuz", Uint8Array, false],
  ["float8_e5m2", Uint8Array, false],
  ["float8_e5m2fnuz", Uint8Array, false],
  ["uint4", Uint8Array, true],
  ["int4", Uint8Array, true],
  ["float4_e2m1fn", Uint8Array, false],
  ["float8_e8m0fnu", Uint8Array, false],
  ["uint2", Uint8Array, false],
  ["int2", Uint8Array, false],
];

export function typeName(type: number): string {
  return TYPES[type - 1]?.[0] ?? "undefined";
}

export function bytesOfView(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** Such as "Float32Array", also for an object from another frame. */
function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/** Whether the array holds the type's elements. Those of another would be read as its bits. */
function fits(data: unknown, type: string, array: ArrayType): boolean {
  if (type === "string") {
    return Array.isArray(data) && data.every((element) => typeof element === "string");
  }
  return kindOf(data).replace("Clamped", "").replace("Float16", "Uint16") === array.name;
}

function tensorToWire(tensor: unknown, subject: string): WireTensor {
  const { type, dims, data } = Object(tensor) as Partial<TensorLike>;
  const place = TYPES.findIndex(([name]) => name === type);
  const [name, array] = TYPES[place] ?? [];
  if (!name || !array || !data || !Array.isArray(dims) || !dims.every(Number.isSafeInteger)) {
    throw new SamebitError(
      "invalid_argument",
      `${subject} is not a tensor; make one as in new Tensor("float32", data, [1, 3])`,
    );
  }
  if (!fits(data, name, array)) {
    const wanted = name === "string" ? "an array of strings" : `a ${array.name}`;
    throw new SamebitError(
      "invalid_argument",
      `${subject} is ${name}, so its data must be ${wanted}`,
    );
  }
  // The arrays are copied, since a framework's proxy of one could not be posted to a worker.
  return {
    type: place + 1,
    dims: Array.from(dims, Number),
    data: ArrayBuffer.isView(data) ? bytesOfView(data) : [...data],
  };
}

/** `subject` names the value in messages. */
export function toWire(value: Value, subject: string): WireValue {
  if (value === null) {
    return null;
  }
  if (Array.isArray(value)) {
    return value.map((item: Value) => toWire(item, `an item of ${subject}`));
  }
  const { keys, values } = Object(value) as Record<string, unknown>;
  return typeof keys === "object"
    ? { keys: tensorToWire(keys, subject), values: tensorToWire(values, subject) }
    : tensorToWire(value, subject);
}

/** A promise or a Map has no keys, and would pass for an object without values. */
function expectRecord(values: unknown, subject: string): void {
  const kind = values instanceof Tensor ? "Tensor" : kindOf(values);
  if (kind !== "Object") {
    throw new SamebitError(
      "invalid_argument",
      `${subject} must be an object of tensors by name, and this is of the kind ${kind}`,
    );
  }
}

export function inputsToWire(inputs: Values): WireEntries {
  expectRecord(inputs, "the inputs");
  return Object.entries<Value | undefined>(inputs).flatMap(([name, value]): WireEntries =>
    value === undefined ? [] : [[name, toWire(value, `input '${name}'`)]],
  );
}

function tensorFromWire({ type, dims, data }: WireTensor): TensorLike {
  if (!(data instanceof Uint8Array)) {
    return new Tensor("string", data, dims);
  }
  const [name, array, isTensor] = TYPES[type - 1] ?? ["undefined", Uint8Array, false];
  const elements = new array(data.buffer);
  return isTensor
    ? new Tensor(name as Tensor.Type, elements as Tensor.DataType, dims)
    : { type: name, dims, data: elements };
}

export function fromWire(value: WireValue): Value {
  if (value === null || Array.isArray(value)) {
    return value?.map(fromWire) ?? null;
  }
  return "keys" in value
    ? { keys: tensorFromWire(value.keys), values: tensorFromWire(value.values) }
    : tensorFromWire(value);
}

/** An object lists keys such as "191" first and by size, so the order of results is kept here. */
const orders = new WeakMap<Values, readonly string[]>();

export function recordOf(entries: readonly (readonly [string, Value])[]): Values {
  const record = Object.fromEntries(entries);
  orders.set(
    record,
    entries.map(([name]) => name),
  );
  return record;
}

export function inOrder(record: Values): Value[] {
  expectRecord(record, "what is not an array of values");
  const keys = Object.keys(record);
  const known = (orders.get(record) ?? []).filter((name) => Object.hasOwn(record, name));
  const others = keys.filter((name) => !known.includes(name));
  const numbered = others.find((name) => /^(0|[1-9]\d*)$/.test(name));
  if (numbered !== undefined && keys.length > 1) {
    throw new SamebitError(
      "invalid_argument",
      `an object with a key such as '${numbered}' loses its order; give the run's own result, or an array`,
    );
  }
  return [...known, ...others].map((name) => record[name] ?? null);
}
