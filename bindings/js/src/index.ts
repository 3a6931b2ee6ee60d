// As in onnxruntime-web, the default export holds all the others.

export * from "./interface.ts";
export * as default from "./interface.ts";
