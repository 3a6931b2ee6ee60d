"""Unmodified applications do their jobs under `samebit exec`, and on our `onnxruntime`
distribution. They answer as they do on ONNX Runtime (ORT)."""

import sys

import demo
import numpy as np
import programs
import pytest
from answers import JOBS, held_to_ort, report_in
from programs import Program, libraries_in

import samebit
from zoo import models, ocr, speech


@pytest.fixture
def with_ort(applications_python):
    return Program(
        [applications_python, JOBS], {"PYTHONPATH": applications_python.parents[1] / "real-ort"}
    )


@pytest.fixture
def answer_of(applications_python, with_ort):
    def run(job, *arguments, bound):
        answer = held_to_ort(with_ort, job, *arguments, bound=bound)["answer"]
        without_ort = report_in(Program([applications_python, JOBS]).run(job, *arguments))
        assert "onnxruntime_pybind11_state" not in without_ort["runtime"]["process_map"]
        assert without_ort["answer"] == answer
        return answer | {"numbers": np.array(answer["numbers"])}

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


def test_fastembed_puts_like_sentences_together(answer_of, minilm_folder, tmp_path):
    for file in minilm_folder.rglob("*.*"):
        (tmp_path / file.name).symlink_to(file)
    sentences = ["The ferry leaves at dawn.", "The boat departs early.", "Bake the bread slowly."]
    ferry, boat, bread = answer_of("fastembed", tmp_path, *sentences, bound=1e-5)["numbers"]
    assert ferry @ boat > ferry @ bread + 0.2


def test_a_tfidf_pipeline_reads_a_table_with_gaps(answer_of):
    assert answer_of("tfidf", bound=1e-5)["labels"] == ["good", "good", "bad"]


def test_sherpa_onnx_finds_speech_though_it_bundles_ort(with_ort, library, tmp_path):
    audio = speech.recording(16000)
    np.save(tmp_path / "audio.npy", audio)
    arguments = models.load("silero-16k").path, tmp_path / "audio.npy"
    report = held_to_ort(with_ort, "sherpa_onnx", *arguments, bound=0)
    assert libraries_in(report["runtime"]["process_map"]) == {str(library)}
    [(start, length)] = report["answer"]["places"]
    assert 0 < start < start + length < len(audio)


def test_genai_gets_our_library_either_way(applications_python, with_ort, library):
    script = "import onnxruntime_genai as genai, numpy; genai.Tensor(numpy.ones(2, 'f'))"
    command = [applications_python, "-c", script + "; print(open('/proc/self/maps').read())"]
    ours = applications_python.parents[1] / "lib/samebit" / library.name
    assert str(ours) in libraries_in(Program(command).run())
    under_exec = Program([programs.EXECUTABLE, "exec", "--", *command], with_ort.variables)
    assert libraries_in(under_exec.run()) == {str(library)}


def test_a_project_of_uv_runs_on_samebit_and_keeps_ort(applications_python, tmp_path):
    folder = programs.workspace("uv")
    settings = {"UV_PYTHON": sys.executable, "UV_SYSTEM_CERTS": 1}
    uv = Program([applications_python.with_name("uv"), "--project", folder], settings)
    words = ["run", folder / "predict.py", demo.MODEL, demo.IMAGE, tmp_path / "outputs.npz"]
    for _ in range(2):
        assert uv.under_exec(*words).startswith("samebit ")
        outputs = list(np.load(tmp_path / "outputs.npz").values())
        assert samebit.fingerprint(outputs) == demo.promised_fingerprint()
        uv.run("sync", "--reinstall-package=onnxruntime")
    assert uv.run(*words).startswith("ORT Build Info")
