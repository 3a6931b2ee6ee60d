// Reaching and filling the page's elements. Text from a model or a file only ever becomes text.

export function find<T extends Element>(
  selector: string,
  kind: new () => T,
  within: ParentNode = document,
): T {
  const element = within.querySelector(selector);
  if (!(element instanceof kind)) {
    throw new Error(`the page has no ${selector}`);
  }
  return element;
}

export function textElement(tag: string, text: string): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: text });
}

export function say(selector: string, text: string, mood?: "good" | "bad"): void {
  const element = find(selector, HTMLElement);
  element.textContent = text;
  element.classList.toggle("good", mood === "good");
  element.classList.toggle("bad", mood === "bad");
}

export function show(selector: string, isShown: boolean): void {
  find(selector, HTMLElement).hidden = !isShown;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
