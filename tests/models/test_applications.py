"""The models inside Magika, RapidOCR and Piper do their jobs, and agree with ORT."""

import io
import json

import numpy as np
import pytest

import samebit
from agreement import BothBackEnds, relative_error
from zoo import file_types, ocr, speech
from zoo.session import ort_session

LINES = ["Harbour opens at dawn", "Invoice 20481"]

PYTHON = b"""import sys


def count_words(path):
    with open(path) as file:
        return sum(len(line.split()) for line in file)


if __name__ == "__main__":
    print(count_words(sys.argv[1]))
"""
C = b"""#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    char *line = malloc(256);
    while (fgets(line, 256, stdin) != NULL) {
        printf("%s: %s", argv[0], line);
    }
    free(line);
    return 0;
}
"""
SHELL = b"""#!/bin/sh
set -eu
for file in "$@"; do
    if [ -f "$file" ]; then
        gzip -c "$file" > "$file.gz"
    fi
done
"""


@pytest.fixture
def checked_run(report):
    """Runs a model with one output on both back ends, and holds it to within rounding of ORT."""

    def run(name, path, inputs):
        (ours,) = BothBackEnds(path).run(None, inputs)
        error = relative_error(ours, ort_session(path).run(None, inputs)[0])
        report(f"{name}: {error:.1e} from ORT")
        assert error <= 1e-5, name
        return ours

    return run


def test_magika_names_the_types_of_files(checked_run):
    picture = io.BytesIO()
    ocr.page(LINES).save(picture, "PNG")
    records = [{"ferry": number, "stops": ["harbour", "island"]} for number in range(40)]
    files = {
        "python": PYTHON,
        "c": C,
        "shell": SHELL,
        "json": json.dumps(records, indent=2).encode(),
        "png": picture.getvalue(),
    }
    inputs = file_types.inputs(list(files.values()))
    assert file_types.labels(checked_run("magika", file_types.path(), inputs)) == list(files)


def test_rapidocr_finds_orients_and_reads_lines(checked_run):
    page = ocr.page(LINES)
    found = checked_run("rapidocr detector", ocr.path(ocr.DETECTOR), ocr.page_inputs(page))
    lines = ocr.crops(page, found)

    inputs = ocr.line_inputs([*lines, *(line.rotate(180) for line in lines)], ocr.ORIENTER_WIDTH)
    turns = checked_run("rapidocr orienter", ocr.path(ocr.ORIENTER), inputs)
    assert turns.argmax(axis=1).tolist() == [0] * len(LINES) + [1] * len(LINES)

    inputs = ocr.line_inputs(lines, ocr.READER_WIDTH)
    assert ocr.spell(checked_run("rapidocr reader", ocr.path(ocr.READER), inputs)) == LINES


def test_piper_speaks_as_it_does_on_ort(report):
    path = speech.PIPER.file(speech.VOICE)
    inputs = speech.voice_inputs(speech.PHONEMES)
    (ours,) = samebit.InferenceSession(path).run(None, inputs)
    error = relative_error(ours, ort_session(path).run(None, inputs)[0])
    report(f"piper: {ours.size} samples, {error:.1e} from ORT")
    assert np.abs(ours).max() > 0.1
    assert error <= 3e-4


def test_piper_says_a_word_with_the_same_bits_on_both_back_ends():
    session = BothBackEnds(speech.PIPER.file(speech.VOICE))
    (samples,) = session.run(None, speech.voice_inputs("^jˈɛs$"))  # noqa: RUF001
    assert np.abs(samples).max() > 0.1
