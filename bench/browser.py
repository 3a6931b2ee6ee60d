"""Times real models on samebit's two WebAssembly modules and on onnxruntime-web, in Chromium.

A time is the median for one call. A speed-up is onnxruntime-web's time over samebit's.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path

import console
from compare import HIGHEST_COUNTED_SPEED_UP
from workload import Workload
from workloads import WORKLOADS

# isort: split
import web_hosts  # Importing workloads has put it on the path.

PEER = web_hosts.ROOT / "build" / "web-tools" / "peer" / "node_modules" / "onnxruntime-web" / "dist"
TURNS = web_hosts.ROOT / "build" / "web-tools" / "turns.js"
NAMES = (
    "mobilenetv2",
    "resnet18",
    "resnet18-qdq",
    "resnet50",
    "minilm-16",
    "minilm-128",
    "minilm-int8-128",
    "distilbert-int8",
    "silero",
    "llama-q4-level4",
)
ROUNDS = 3
MOST_CALLS = 4


def time_in_chromium(workload: Workload, threads: int, seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        site = web_hosts.Site(Path(folder))
        # Each import has an address of its own, and so its own `env`.
        engines = {
            "fused": {"script": "samebit/index.js?fused", "target": "wasm_fma"},
            "emulated": {"script": "samebit/index.js?emulated", "target": "wasm"},
            "peer": {"script": f"{site.link(PEER)}/ort.wasm.min.mjs"},
        }
        job = {
            "engines": engines,
            "threads": threads,
            "workload": site.add_workload(workload, MOST_CALLS),
            "rounds": ROUNDS,
            "milliseconds": 1000 * seconds / ROUNDS,
        }
        samples = site.call("chromium", site.link(TURNS), "time", job)
    return {engine: statistics.median(times) for engine, times in samples.items()}


def main() -> None:
    parser = console.parser(__doc__, WORKLOADS)
    parser.add_argument(
        "--seconds", type=console.duration, default=1, help="time for each engine in each row"
    )
    options = parser.parse_args()
    names = console.chosen(WORKLOADS, options.only) if options.only else NAMES
    workloads = {name: WORKLOADS[name]() for name in names}

    console.print_machine([])
    print("-", subprocess.check_output(["chromium", "--version"], text=True).strip())
    headings = ["onnxruntime-web, ms", "Fused, ms", "Speed-up", "Emulated, ms", "Speed-up"]
    for threads in options.threads:
        table = console.Table(console.threads_text(threads), ["Workload", *headings], names)
        counted = []
        for name, workload in workloads.items():
            times = time_in_chromium(workload, threads, options.seconds)
            peer, fused, emulated = times["peer"], times["fused"], times["emulated"]
            table.row(name, peer, fused, f"{peer / fused:.2f}", emulated, f"{peer / emulated:.2f}")
            counted.append([min(peer / x, HIGHEST_COUNTED_SPEED_UP) for x in (fused, emulated)])
        means = map(statistics.geometric_mean, zip(*counted, strict=True))
        rule = f"with no row counted above {HIGHEST_COUNTED_SPEED_UP}"
        print(f"\nGeometric means, {rule}:", "{:.2f} fused, {:.2f} emulated".format(*means))


if __name__ == "__main__":
    main()
