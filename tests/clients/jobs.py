"""usage: jobs.py JOB ARGUMENT...

Has an application do its job through its own public interface. The last line printed is JSON with
the answer, and with the runtime that gave it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def magika(*files):
    from magika import Magika

    results = Magika().identify_paths([Path(file) for file in files])
    return {"labels": [x.output.label for x in results], "numbers": [x.score for x in results]}


def rapidocr(picture):
    from rapidocr_onnxruntime import RapidOCR

    boxes, texts, scores = zip(*RapidOCR()(picture)[0], strict=True)
    return {"labels": texts, "places": boxes, "numbers": scores}


def voice_detector(recording):
    from faster_whisper.vad import get_speech_timestamps, get_vad_model

    audio = np.load(recording)
    numbers = get_vad_model()(audio[: len(audio) // 512 * 512])
    return {
        "places": get_speech_timestamps(audio, min_silence_duration_ms=300),
        "numbers": numbers.ravel().tolist(),
    }


def piper(voice, text):
    from piper import PiperVoice, SynthesisConfig

    chunks = PiperVoice.load(voice).synthesize(
        text, SynthesisConfig(noise_scale=0, noise_w_scale=0)
    )
    return {"numbers": np.concatenate([chunk.audio_float_array for chunk in chunks]).tolist()}


def fastembed(folder, *sentences):
    from fastembed import TextEmbedding

    model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", specific_model_path=folder)
    return {"numbers": [vector.tolist() for vector in model.embed(sentences)]}


if __name__ == "__main__":
    answer = globals()[sys.argv[1]](*sys.argv[2:])
    libraries = Path("/proc/self/maps").read_text()
    runtime = {
        "is_samebit": onnxruntime.get_build_info().startswith("samebit "),
        "has_ort_code": "onnxruntime_pybind11_state" in libraries,
    }
    print(json.dumps({"answer": answer, "runtime": runtime}))
