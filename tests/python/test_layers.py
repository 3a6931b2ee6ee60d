"""tools/layers.py, which `make lint` runs on src/."""

import subprocess
import sys

import demo
import pytest


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("ops/a/x.cc", '#include "base/job.h"', ""),
        ("ops/a/x_test.cc", '#include "runtime/engine.h"', ""),
        ("ops/a/x.cc", '#include "plan/plan.h"', "ops may not use plan"),
        ("cuda/x.cu", '#include "cpu/kernels.h"', "cuda may not use cpu"),
        ("cuda/x.h", "using cpu::Index;", "cuda may not use cpu"),
        ("new/x.h", "", "src/new is in no layer"),
    ],
)
def test_a_folder_may_use_only_earlier_layers(tmp_path, file, text, fault):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text)
    command = [sys.executable, demo.ROOT / "tools" / "layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == (1 if fault else 0)
    assert fault in result.stdout
