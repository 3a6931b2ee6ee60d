"""Runs the fuzz targets. Their corpora grow in build/fuzz, and a find is saved beside them."""

import argparse
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests" / "support"))

import seeds  # noqa: E402

MINUTES = {"model_file": 10, "data_file": 10, "expression": 10, "graph": 30}


def fuzz(target, minutes):
    corpus = ROOT / "build" / "fuzz" / target
    if not corpus.exists():
        found = list(getattr(seeds, target)(ROOT / "build" / "native"))
        corpus.mkdir(parents=True)
        for seed in (x for x in found if len(x) <= seeds.LONGEST):
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    command = [ROOT / "build" / "address" / "fuzzer", corpus, ROOT / "tests/fuzz/corpus" / target]
    command += [f"-max_total_time={int(60 * minutes)}", f"-max_len={seeds.LONGEST}"]
    command += ["-len_control=0", "-timeout=10", "-malloc_limit_mb=512", "-rss_limit_mb=4096"]
    command += [f"-artifact_prefix={corpus}-", "-print_final_stats=1", "-print_funcs=0"]
    command += ["-entropic_scale_per_exec_time=1"]
    return subprocess.run(command, env=os.environ | {"SAMEBIT_FUZZ_TARGET": target}).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=MINUTES, help="all by default")
    parser.add_argument("--minutes", type=float, help="for each target")
    arguments = parser.parse_args()
    sys.exit(any(fuzz(x, arguments.minutes or MINUTES[x]) for x in arguments.target or MINUTES))
