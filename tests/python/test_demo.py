"""The README's fingerprint is what the demo prints."""

import sys

import demo


def test_make_demo_prints_the_fingerprint_in_the_readme(samebit_executable):
    assert f"samebit {' '.join(demo.ARGUMENTS)}\n" in (demo.ROOT / "Makefile").read_text()
    printed = demo.output_of(samebit_executable, *demo.ARGUMENTS)
    assert demo.fingerprint_in(printed) == demo.promised_fingerprint()


def test_the_python_example_reads_a_seven_with_the_same_fingerprint():
    printed = demo.output_of(sys.executable, "examples/digits/predict.py")
    assert printed.startswith("digit 7 ")
    assert demo.fingerprint_in(printed) == demo.promised_fingerprint()
