// Reads what is drawn on the pad with the README's model.

import { fingerprint, InferenceSession, Tensor } from "samebit";

import { find, messageOf, say, show } from "./dom.ts";
import { Pad, SIDE } from "./pad.ts";

function showChances(chances: Float32Array): void {
  const bars = Array.from(chances, (value, digit) => {
    const item = document.createElement("li");
    item.append(Object.assign(document.createElement("meter"), { value, ariaLabel: `${digit}` }));
    return item;
  });
  find("#chances", HTMLElement).replaceChildren(...bars);
}

async function read(session: InferenceSession, ink: Float32Array, seven: Float32Array) {
  const outputs = await session.run({ image: new Tensor("float32", ink, [1, 1, SIDE, SIDE]) });
  const print = await fingerprint(outputs);
  const isBlank = ink.every((shade) => shade === 0);
  say("#digit", isBlank ? "…" : String(outputs["digit"]?.data[0]));
  showChances(isBlank ? new Float32Array(10) : (outputs["probabilities"]?.data as Float32Array));
  say("#digit-fingerprint", print);

  const isSeven = ink.every((shade, square) => shade === seven[square]);
  show("#promise", isSeven);
  if (!isSeven) {
    say("#digit-note", "");
  } else if (print === find("#promised", HTMLElement).textContent) {
    say("#digit-note", "These are the bits that the README promises.", "good");
  } else {
    say("#digit-note", "These are not the bits that the README promises.", "bad");
  }
}

export async function startDigits(): Promise<void> {
  const complain = (error: unknown) => {
    say("#digit-note", `${messageOf(error)}. Reload the page to try again.`, "bad");
  };
  try {
    const session = await InferenceSession.create("model.onnx");
    const { inputs } = await session.readInputs("seven.npy", "image");
    const seven = (inputs["image"] as Tensor).data as Float32Array;

    // A stroke changes the pad faster than a busy engine answers, so only its newest state is read.
    let reading = Promise.resolve();
    let isQueued = false;
    const pad = new Pad(find("#pad", HTMLCanvasElement), () => {
      if (!isQueued) {
        isQueued = true;
        reading = reading
          .then(() => {
            isQueued = false;
            return read(session, pad.ink.slice(), seven);
          })
          .catch(complain);
      }
    });
    find("#clear", HTMLElement).onclick = () => {
      pad.set([]);
    };
    find("#seven", HTMLElement).onclick = () => {
      pad.set(seven);
    };
    pad.set(seven);
  } catch (error) {
    complain(error);
  }
}
