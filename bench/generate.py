"""Times a language model's prompts and decoding, beside onnxruntime-genai and llama.cpp."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import console
import engines
import samebit

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "models"))

from zoo import smollm  # noqa: E402

ONCE = Path(__file__).with_name("generate_once.py")
ROWS = ["genai-ort", "genai-samebit", "text-generator", "llama.cpp", "speculation", "optimum"]
OPTIMUM_SHAPES = [(1, 128), (1, 1024), (1, 4096), (8, 128)]
PASSAGE = (
    "The lighthouse stood on a rock at the mouth of the river, and for forty years the same family "
    "kept it. Every evening the keeper climbed the hundred steps, trimmed the wick and wrote the "
    "weather in a book. In winter the supply boat often stayed away for weeks, so they kept hens "
    "and grew cabbages behind a wall. When the lamp was made electric, the family moved to the "
    "town, and the books went to the museum, where scientists now read them to learn how the "
    "storms of that coast have changed. Visitors can still climb the tower on Sundays in summer."
)
# Each task has a text and a temperature. When a small model is asked to copy, it leaves parts out.
TASKS = {
    "continuing a copy": (f"{PASSAGE}\n\n{PASSAGE}\n\n{PASSAGE.partition(' evening')[0]}", 0.0),
    "asked to copy": (f"Repeat this text exactly, word for word:\n\n{PASSAGE}", 0.0),
    "a story": ("Write a long story about a lighthouse keeper.", 0.8),
}
PLAIN_TASKS = {"continuing a copy"}


def output_of(command: Sequence[str | Path], request: object, **variables: str) -> str:
    result = subprocess.run(
        command,
        input=json.dumps(request),
        env=os.environ | {"ORTGENAI_DISABLE_TELEMETRY": "1"} | variables,
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def measure(
    row: str, options: argparse.Namespace, threads: int, prompt: list[int], **settings: object
) -> list[float]:
    """Tokens a second for the prompt and for decoding, and the peak of resident memory in MiB."""
    request = {
        "library": "samebit" if row == "text-generator" else "genai",
        "folder": str(options.model),
        "threads": threads,
        "prompt": prompt,
        "count": options.tokens,
        "repeats": options.repeats,
        "speculate": False,
        "temperature": 0,
    } | settings
    if row == "text-generator":
        output = output_of([sys.executable, ONCE], request)
    else:
        switch = [options.samebit, "exec", "--"] if row == "genai-samebit" else []
        command = [*switch, options.clients / "bin" / "python", ONCE]
        output = output_of(command, request, PYTHONPATH=str(options.clients / "real-ort"))
    return list(json.loads(output.splitlines()[-1]))


def measure_llama(options: argparse.Namespace, threads: int, length: int) -> list[float]:
    """The best rates with and without flash attention, and the lower of their peaks of memory."""

    def run(*test: object) -> tuple[float, float]:
        settings = "-m", options.gguf, "-t", threads, "-r", options.repeats, "-o", "json", *test
        with tempfile.NamedTemporaryFile("r") as peak:
            timer = ["/usr/bin/time", "--format=%M", f"--output={peak.name}"]
            (result,) = json.loads(output_of([*timer, options.llama, *map(str, settings)], ""))
            return result["avg_ts"], int(peak.read()) / 1024

    prompts = [run("-fa", flash, "-p", length, "-n", 0) for flash in (0, 1)]
    steps = [run("-fa", flash, "-p", 0, "-n", options.tokens, "-d", length) for flash in (0, 1)]
    return [max(prompts)[0], max(steps)[0], min(peak for _, peak in steps)]


def compare_engines(options: argparse.Namespace, rows: list[str], threads: int) -> None:
    for length in options.prompts:
        title = f"A prompt of {length}, {console.threads_text(threads)}"
        table = console.Table(title, ["Engine", "Prompt, 1/s", "Decoding, 1/s", "MiB"], rows)
        prompt = [100 + (index * 37) % 900 for index in range(length)]
        for row in rows:
            if row == "llama.cpp":
                table.row(row, *measure_llama(options, threads, length))
            else:
                table.row(row, *measure(row, options, threads, prompt))


def compare_speculation(options: argparse.Namespace, threads: int) -> None:
    tokenizer = samebit.TextGenerator(options.model).tokenizer
    title = f"Speculation, {console.threads_text(threads)}"
    table = console.Table(title, ["Task", "Without, 1/s", "With, 1/s", "Ratio"], TASKS)
    for task, (text, temperature) in TASKS.items():
        chat = [{"role": "user", "content": text}]
        prompt = tokenizer.encode(text) if task in PLAIN_TASKS else tokenizer.encode_chat(chat)
        plain, speculative = (
            measure(
                "text-generator", options, threads, prompt, speculate=on, temperature=temperature
            )[1]
            for on in (False, True)
        )
        table.row(task, plain, speculative, speculative / plain)


def compare_optimum(options: argparse.Namespace, threads: int) -> None:
    folder = options.optimum / "smollm2"
    if not folder.exists():
        for name in "generation_config.json", "tokenizer.json", "tokenizer_config.json":
            smollm.WEIGHTS.file(name)
        export = [options.optimum / "bin" / "optimum-cli", "export", "onnx"]
        task = "--task=text-generation-with-past"
        output_of([*export, task, "-m", smollm.WEIGHTS.checkpoint(), folder], "")
    request = {"folder": str(folder), "threads": threads, "count": 16, "shapes": OPTIMUM_SHAPES}
    command = [options.optimum / "bin" / "python", "-P", ONCE.with_name("generate_optimum.py")]
    ort, ours = (
        json.loads(output_of([*switch, *command], request).splitlines()[-1])
        for switch in ([], [options.samebit, "exec", "--"])
    )
    names = [f"{batch} of {length}" for batch, length in OPTIMUM_SHAPES]
    headings = ["Prompts", "Prompt on ORT, 1/s", "On samebit", "Decoding on ORT", "On samebit"]
    table = console.Table(f"optimum, {console.threads_text(threads)}", headings, names)
    for name, theirs, own in zip(names, ort, ours, strict=True):
        table.row(name, theirs[0], own[0], theirs[1], own[1])


def main() -> None:
    parser = console.parser(__doc__, ROWS)
    add = parser.add_argument
    add("--model", type=Path, help="a folder from genai's builder; default: SmolLM2-135M in 4 bits")
    add("--prompts", nargs="+", type=console.count, default=[128, 2048], help="default: 128 2048")
    add("--tokens", type=console.count, default=100, help="how many to decode; default: 100")
    add("--repeats", type=console.count, default=3, help="default: 3")
    add("--llama", type=Path, help="llama.cpp's llama-bench")
    add("--gguf", type=Path, help="the model for llama.cpp")
    add(
        "--clients",
        type=Path,
        default=ROOT / "build" / "clients-venv",
        help="an environment with onnxruntime-genai, and ONNX Runtime in its folder real-ort",
    )
    add("--optimum", type=Path, help="an environment with optimum-onnx, and room for its export")
    add("--samebit", default=Path(sys.executable).with_name("samebit"), help="the executable")
    options = parser.parse_args()
    rows = console.chosen(ROWS, options.only)
    if "llama.cpp" in rows and not (options.llama and options.gguf):
        if options.only or options.llama or options.gguf:
            parser.error("llama.cpp needs --llama and --gguf")
        rows.remove("llama.cpp")
    if "optimum" in rows and not options.optimum:
        if options.only:
            parser.error("optimum needs --optimum")
        rows.remove("optimum")
    options.model = options.model or smollm.folder()
    console.print_machine([engines.SAMEBIT])
    for threads in options.threads:
        if contestants := [row for row in rows if row not in ("speculation", "optimum")]:
            compare_engines(options, contestants, threads)
        if "speculation" in rows:
            compare_speculation(options, threads)
        if "optimum" in rows:
            compare_optimum(options, threads)


if __name__ == "__main__":
    main()
