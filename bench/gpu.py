"""Times the cuda back end beside PyTorch in float32 with TF32 off. bench/gpu.sh runs this.

The weights are random, so nothing is downloaded. A model's time includes the way of its input to
the GPU and of its output back; a product's is that of its kernel alone.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers


def median_ms(action: Callable[[], object], runs: int) -> float:
    """After as many runs again, to warm up."""
    times = []
    for _ in range(2 * runs):
        start = time.perf_counter()
        action()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[runs:])


class Bert(torch.nn.Module):
    """Tokens in, states out. The exporter would pass BertModel's other arguments by position."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        config = transformers.BertConfig(num_hidden_layers=layers)
        self.model = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, tokens: Any) -> Any:
        return self.model(input_ids=tokens).last_hidden_state


class Comparison:
    def __init__(self, samebit: Path, folder: Path, device: str, runs: int) -> None:
        self.samebit, self.folder, self.device, self.runs = samebit, folder, device, runs
        self.has_other_bits = False

    def command(self, verb: str, *options: str) -> Any:
        files = [str(self.folder / "model.onnx"), f"--input=x={self.folder / 'x.npy'}"]
        return json.loads(subprocess.check_output([self.samebit, verb, *files, "--json", *options]))

    def measure(self, network: Any, x: Any) -> Any:
        """samebit's report, with whether its bits are the CPU's."""
        path = str(self.folder / "model.onnx")
        torch.onnx.export(
            network.cpu(), (x,), path, input_names=["x"], opset_version=17, dynamo=False
        )
        np.save(self.folder / "x.npy", x.numpy())
        report = self.command("bench", "--backend=cuda", "--profile", f"--runs={self.runs}")
        is_same = report["fingerprint"] == self.command("run")["fingerprint"]
        self.has_other_bits |= not is_same
        return report | {"bits": "the CPU's" if is_same else "DIFFERENT"}

    @staticmethod
    def show(name: str, ours: float, theirs: float, report: Any) -> None:
        print(f"| {name} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.2f} | {report['bits']} |")

    def model(self, name: str, network: Any, x: Any) -> None:
        report = self.measure(network.eval(), x)
        ours = report["median_ms"]
        network.to(self.device)
        theirs = median_ms(lambda: network(x.to(self.device)).cpu(), self.runs)
        self.show(f"{name}, batch {len(x)}", ours, theirs, report)
        (self.folder / f"{name}-{len(x)}.json").write_text(json.dumps(report))

    def product(self, side: int) -> None:
        x = torch.randn(side, side)
        report = self.measure(torch.nn.Linear(side, side, bias=False), x)
        (self.folder / "model.onnx").replace(self.folder / "product.onnx")
        ours = sum(step["ms"] for step in report["steps"] if step["device"] == "cuda")
        x = x.to(self.device)
        theirs = median_ms(lambda: x @ x, self.runs)
        self.show(f"Product of side {side}", ours, theirs, report)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samebit", type=Path)
    parser.add_argument("folder", type=Path, help="for the models, and for samebit's profiles")
    parser.add_argument(
        "--rehearse", action="store_true", help="tiny sizes, and PyTorch on the CPU"
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    torch.manual_seed(0)

    device, runs, batches, pixels, tokens, layers, side = (
        ("cpu", 1, (1, 2), 32, 8, 1, 256)
        if arguments.rehearse
        else ("cuda", 30, (1, 32), 224, 128, 12, 4096)
    )
    comparison = Comparison(arguments.samebit, arguments.folder, device, runs)
    print("| Workload | samebit, ms | PyTorch, ms | Ratio | Bits |\n|---|---|---|---|---|")
    comparison.product(side)
    for batch in batches:
        # With a last scale of zero, no residual branch would reach the output's bits.
        resnet = timm.create_model("resnet50", zero_init_last=False)
        comparison.model("ResNet-50", resnet, torch.randn(batch, 3, pixels, pixels))
        comparison.model("BERT-base", Bert(layers), torch.randint(30000, (batch, tokens)))
    return 1 if comparison.has_other_bits else 0


if __name__ == "__main__":
    sys.exit(main())
