// A pad of 8 by 8 squares, to draw on with a finger, a mouse or the keyboard.

export const SIDE = 8;

/** The model's digits were drawn with a pen about this many squares wide, each way. */
const PEN_RADIUS = 0.75;

const MOVES = new Map<string, [number, number]>([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);

interface Point {
  x: number;
  y: number;
}

export class Pad {
  /** Row by row, from 0 for paper to 1 for ink. */
  readonly ink = new Float32Array(SIDE * SIDE);
  readonly #canvas: HTMLCanvasElement;
  readonly #onChange: () => void;
  #cursor: Point = { x: 3, y: 0 };
  #pen: Point | undefined;

  constructor(canvas: HTMLCanvasElement, onChange: () => void) {
    this.#canvas = canvas;
    this.#onChange = onChange;
    canvas.onpointerdown = (event) => {
      if (!event.isPrimary || event.button !== 0) {
        return;
      }
      canvas.setPointerCapture(event.pointerId);
      this.#pen = this.#pointOf(event);
      this.#strokeTo(this.#pen);
    };
    canvas.onpointermove = (event) => {
      if (event.isPrimary) {
        this.#strokeTo(this.#pointOf(event));
      }
    };
    canvas.onlostpointercapture = (event) => {
      this.#pen = event.isPrimary ? undefined : this.#pen;
    };
    canvas.onkeydown = (event) => {
      this.#press(event);
    };
    canvas.onfocus = canvas.onblur = () => {
      this.#paint();
    };
    this.#paint();
  }

  set(ink: ArrayLike<number>): void {
    this.ink.fill(0).set(ink);
    this.#changed();
  }

  #pointOf({ offsetX, offsetY }: PointerEvent): Point {
    const scale = SIDE / this.#canvas.clientWidth;
    return { x: offsetX * scale, y: offsetY * scale };
  }

  #strokeTo(end: Point): void {
    const start = this.#pen;
    if (start === undefined) {
      return;
    }
    const steps = Math.ceil(8 * Math.hypot(end.x - start.x, end.y - start.y)) + 1;
    for (let step = 1; step <= steps; ++step) {
      const x = start.x + ((end.x - start.x) * step) / steps;
      const y = start.y + ((end.y - start.y) * step) / steps;
      this.ink.forEach((shade, square) => {
        const distance = Math.hypot((square % SIDE) + 0.5 - x, Math.floor(square / SIDE) + 0.5 - y);
        this.ink[square] = Math.max(shade, Math.min(1, PEN_RADIUS + 0.5 - distance));
      });
    }
    this.#pen = end;
    this.#changed();
  }

  #press(event: KeyboardEvent): void {
    const square = () => this.#cursor.y * SIDE + this.#cursor.x;
    const move = MOVES.get(event.key);
    if (move) {
      const from = square();
      const clamp = (place: number) => Math.max(0, Math.min(SIDE - 1, place));
      this.#cursor = { x: clamp(this.#cursor.x + move[0]), y: clamp(this.#cursor.y + move[1]) };
      if (event.shiftKey) {
        this.ink[from] = this.ink[square()] = 1;
      }
    } else if (event.key === " ") {
      this.ink[square()] = this.ink[square()] === 0 ? 1 : 0;
    } else {
      return;
    }
    event.preventDefault();
    this.#changed();
  }

  #changed(): void {
    this.#paint();
    this.#onChange();
  }

  #paint(): void {
    const context = this.#canvas.getContext("2d");
    if (context === null) {
      return;
    }
    const size = this.#canvas.width / SIDE;
    this.ink.forEach((shade, square) => {
      const [x, y] = [(square % SIDE) * size, Math.floor(square / SIDE) * size];
      context.fillStyle = "#e4e6e9";
      context.fillRect(x, y, size, size);
      context.fillStyle = `hsl(215 15% ${100 - 88 * shade}%)`;
      context.fillRect(x + 1, y + 1, size - 1, size - 1);
    });
    if (this.#canvas.matches(":focus-visible")) {
      context.lineWidth = 4;
      context.strokeStyle = "#e8710a";
      context.strokeRect(this.#cursor.x * size + 2, this.#cursor.y * size + 2, size - 4, size - 4);
    }
  }
}
