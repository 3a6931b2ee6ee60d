"""Unmodified applications do their jobs on the compat package, and answer as they do on ORT."""

import json
import shutil
from pathlib import Path

import demo
import numpy as np
import pytest
from programs import Program

from agreement import relative_error
from zoo import ocr, speech, text

JOBS = Path(__file__).with_name("jobs.py")


@pytest.fixture
def answer_of(applications_python):
    """Returns samebit's answer, after holding it to ORT's: its numbers nearly, the rest exactly."""

    def run(job, *arguments, bound):
        def report(path):
            printed = Program([applications_python, JOBS], {"PYTHONPATH": path}).run(
                job, *arguments
            )
            return json.loads(printed.splitlines()[-1])

        ours, theirs = report(""), report(applications_python.parents[1] / "real-ort")
        assert ours["runtime"] == {"is_samebit": True, "has_ort_code": False}
        assert theirs["runtime"] == {"is_samebit": False, "has_ort_code": True}
        ours, theirs = ours["answer"], theirs["answer"]
        numbers = np.array(ours.pop("numbers"))
        error = relative_error(numbers, np.array(theirs.pop("numbers")))
        print(f"{job}: {error:.1e} from ORT")
        assert error <= bound
        assert ours == theirs
        return ours | {"numbers": numbers}

    return run


def test_the_environment_has_all_that_its_packages_require(applications_python):
    assert "No broken requirements" in demo.output_of(applications_python, "-m", "pip", "check")


def test_magika_names_the_types_of_files(answer_of):
    folder = JOBS.parent
    files = {
        "python": JOBS,
        "java": folder / "java/Embed.java",
        "go": folder / "go/main.go",
        "rust": folder / "rust/src/main.rs",
        "markdown": demo.ROOT / "README.md",
    }
    assert answer_of("magika", *files.values(), bound=1e-5)["labels"] == list(files)


def test_rapidocr_reads_a_page(answer_of, tmp_path):
    lines = ["Harbour opens at dawn", "Invoice 20481"]
    ocr.page(lines).save(tmp_path / "page.png")
    labels = answer_of("rapidocr", tmp_path / "page.png", bound=1e-5)["labels"]
    assert [label.replace(" ", "") for label in labels] == [line.replace(" ", "") for line in lines]


def test_faster_whisper_finds_the_speech_between_two_pauses(answer_of, tmp_path):
    rate = 16000
    audio = speech.recording(rate)
    np.save(tmp_path / "audio.npy", audio)
    (span,) = answer_of("voice_detector", tmp_path / "audio.npy", bound=1e-5)["places"]
    # It adds 0.4 s on either side.
    assert 0.4 < span["start"] / rate < speech.PAUSE_SECONDS
    assert 0.3 < (len(audio) - span["end"]) / rate < speech.PAUSE_SECONDS


def test_piper_speaks(answer_of):
    speech.PIPER.file(f"{speech.VOICE}.json")
    voice = speech.PIPER.file(speech.VOICE)
    samples = answer_of("piper", voice, "Every machine gives the same answer.", bound=3e-4)[
        "numbers"
    ]
    assert len(samples) > 22050
    assert samples.std() > 0.05


def test_fastembed_puts_like_sentences_together(answer_of, tmp_path):
    for file in (
        "onnx/model.onnx",
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "special_tokens_map.json",
    ):
        shutil.copy(text.MINILM.file(file), tmp_path)
    sentences = ["The ferry leaves at dawn.", "The boat departs early.", "Bake the bread slowly."]
    ferry, boat, bread = answer_of("fastembed", tmp_path, *sentences, bound=1e-5)["numbers"]
    assert ferry @ boat > ferry @ bread + 0.2
