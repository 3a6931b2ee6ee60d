// The files that a caller gives, in any of their forms, as names and bytes.

import type { ExternalDataFileType, FileType } from "onnxruntime-common";

import { SamebitError } from "./errors.ts";
import { download } from "./host.ts";
import type { NamedBytes } from "./protocol.ts";

/** A URL, a path in Node, a Blob or File, or the bytes themselves. */
export type Source = FileType | URL;

async function bytesOf(source: Source): Promise<Uint8Array> {
  if (typeof source === "string" || source instanceof URL) {
    return download(source);
  }
  if (source instanceof Blob) {
    return new Uint8Array(await source.arrayBuffer());
  }
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (!(Object(source) as Partial<ArrayBuffer>).slice || !("byteLength" in source)) {
    throw new SamebitError("invalid_argument", "a file must be a URL, a Blob or bytes");
  }
  return new Uint8Array(source);
}

/** Messages use this name, and its ending tells a table from JSON where the content does not. */
function nameOf(source: Source): string {
  const address = typeof source === "string" || source instanceof URL ? String(source) : "";
  const path = source instanceof File ? source.name : address.replace(/^data:.*|[?#].*/s, "");
  const name = path.split(/[/\\]/).at(-1) ?? "";
  return /^\.{0,2}$/.test(name) ? "the given buffer" : name;
}

export async function readSource(source: Source): Promise<NamedBytes> {
  return { name: nameOf(source), bytes: await bytesOf(source) };
}

async function readExternalData(file: ExternalDataFileType | URL): Promise<NamedBytes> {
  const { path, data } =
    typeof file === "string" || file instanceof URL ? { path: String(file), data: file } : file;
  // A model can name only files in its own folder, so of any other path only the end counts.
  const isInFolder = !/^\/|^[a-z]+:|(^|\/)\.\.(\/|$)/i.test(path);
  return { name: isInFolder ? path : nameOf(path), bytes: await bytesOf(data) };
}

/** The model's file, and then those of its external data. */
export function readModel(
  model: Source,
  externalData: readonly ExternalDataFileType[] | undefined,
): Promise<[NamedBytes, ...NamedBytes[]]> {
  return Promise.all([readSource(model), ...(externalData ?? []).map(readExternalData)]);
}
