// Runs the user's own model on the user's own inputs.

import { fingerprint, InferenceSession, trace, type Value, type Values } from "samebit";

import { find, messageOf, say, show, textElement } from "./dom.ts";
import { describeInput, describeValue } from "./outputs.ts";

interface Field {
  name: string;
  file: HTMLInputElement;
  text: HTMLInputElement;
}

interface Model {
  file: File;
  externalData: { path: string; data: File }[];
  session: InferenceSession;
  fields: Field[];
}

let model: Model | undefined;
let last = Promise.resolve();

/**
 * Shows `doing` until `work` ends, and then its result or its error. Work waits its turn, since
 * disabling the controls meanwhile would take the keyboard's focus from them.
 */
function attempt(doing: string, work: () => Promise<string>): void {
  last = last.then(async () => {
    show("#own-progress", true);
    say("#own-status", doing);
    say("#own-error", "");
    try {
      say("#own-status", await work());
    } catch (error) {
      say("#own-status", "");
      say("#own-error", messageOf(error), "bad");
    }
    show("#own-progress", false);
  });
}

/** A chosen file has lost its folder, so a path that the model misses is matched by its end. */
async function open(file: File, others: File[]): Promise<Omit<Model, "fields">> {
  const externalData = others.map((data) => ({ path: data.name, data }));
  for (;;) {
    try {
      return { file, externalData, session: await InferenceSession.create(file, { externalData }) };
    } catch (error) {
      const path = /in the file '(.+)', which is missing/.exec(messageOf(error))?.[1];
      const entry = externalData.find(
        (x) => path?.endsWith(`/${x.data.name}`) && x.path === x.data.name,
      );
      if (path === undefined) {
        throw error;
      }
      if (entry === undefined) {
        throw new Error(`The model's weights are in '${path}'. Choose both files at once.`, {
          cause: error,
        });
      }
      entry.path = path;
    }
  }
}

function addField(input: InferenceSession.ValueMetadata): Field {
  const row = document.importNode(find("#input-row", HTMLTemplateElement).content, true);
  find("code", HTMLElement, row).textContent = describeInput(input);
  const file = find("[type=file]", HTMLInputElement, row);
  const text = find("[type=text]", HTMLInputElement, row);
  file.onchange = () => (text.value = "");
  text.oninput = () => (file.value = "");
  find("#inputs", HTMLElement).append(row);
  return { name: input.name, file, text };
}

async function load(files: File[]): Promise<string> {
  show("#loaded", false);
  show("#results", false);
  await model?.session.release();
  model = undefined;
  const named = files.filter(({ name }) => /\.(onnx|ort)$/i.test(name));
  const [file, second] = named.length > 0 ? named : files;
  if (file === undefined) {
    return "";
  }
  if (second) {
    throw new Error(`Choose one model. It could be '${file.name}' or '${second.name}'.`);
  }
  const opened = await open(
    file,
    files.filter((other) => other !== file),
  );
  find("#archive", HTMLInputElement).value = "";
  find("#inputs", HTMLElement).replaceChildren();
  model = { ...opened, fields: opened.session.inputMetadata.map(addField) };
  show("#loaded", true);
  return `Loaded '${file.name}'.`;
}

/** An input's own field counts before the file of all inputs. */
async function gatherInputs({ session, fields }: Model): Promise<[Values, string[]]> {
  const sources: [File | undefined, string?][] = [
    [find("#archive", HTMLInputElement).files?.[0]],
    ...fields.map(({ name, file, text }): [File | undefined, string] => [
      text.value.trim() ? new File([text.value], "what you typed.json") : file.files?.[0],
      name,
    ]),
  ];
  const entries: [string, Value][] = [];
  const notes: string[] = [];
  for (const [file, name] of sources) {
    if (file) {
      const read = await session.readInputs(file, name);
      entries.push(...Object.entries(read.inputs));
      notes.push(...read.notes.map((note) => `In '${file.name}', ${note}.`));
    }
  }
  return [Object.fromEntries(entries), notes];
}

async function run(loaded: Model): Promise<string> {
  show("#results", false);
  const [inputs, notes] = await gatherInputs(loaded);
  const start = performance.now();
  // As on the command line, random operators draw the numbers of a session's first run.
  const outputs: Values = await loaded.session.run(inputs, { runIndex: 0 });
  const milliseconds = Math.ceil(performance.now() - start);
  say("#own-fingerprint", await fingerprint(outputs));
  find("#outputs", HTMLElement).replaceChildren(
    ...loaded.session.outputNames.flatMap((name) => [
      textElement("dt", name),
      textElement("dd", describeValue(outputs[name] ?? null)),
    ]),
  );
  show("#results", true);
  return [`Ran in ${milliseconds} ms.`, ...notes].join(" ");
}

async function saveTrace(loaded: Model): Promise<string> {
  const [inputs] = await gatherInputs(loaded);
  const bytes = await trace(loaded.file, inputs, { externalData: loaded.externalData });
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  const download = loaded.file.name.replace(/(\.[^.]*)?$/, ".trace");
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => {
    URL.revokeObjectURL(href);
  }, 60_000);
  return `Saved '${download}'.`;
}

export function startOwnModel(): void {
  const chooser = find("#model", HTMLInputElement);
  // Choosing the same file again, as after mending it, counts as cancelling.
  chooser.onchange = chooser.oncancel = () => {
    const files = Array.from(chooser.files ?? []);
    if (model === undefined || !files.includes(model.file)) {
      attempt("Loading…", () => load(files));
    }
  };
  find("#loaded", HTMLElement).oninput = () => {
    show("#results", false);
  };
  find("#run", HTMLElement).onclick = () => {
    attempt("Running…", async () => (model ? run(model) : ""));
  };
  find("#save", HTMLElement).onclick = () => {
    attempt("Recording…", async () => (model ? saveTrace(model) : ""));
  };
}
