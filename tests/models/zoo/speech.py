"""Speech from a Piper voice, and the loop that streams audio through Silero VAD."""

import functools
import json
from typing import Any

import numpy as np

from zoo.cache import Repository
from zoo.session import Array, Session, Tensors, ort_session

PIPER = Repository("rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413")
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

# "Every machine gives the same answer", between Piper's start and end marks.
PHONEMES = "^ˈɛvɹi məʃˈiːn ɡˈɪvz ðə sˈeɪm ˈænsɚ.$"  # noqa: RUF001

# Silero takes 32 ms of audio at a time, after the last 4 ms of the chunk before.
CHUNK_SECONDS = 0.032
CONTEXT_SECONDS = 0.004
PAUSE_SECONDS = 1.0


def _voice_config() -> Any:
    return json.loads(PIPER.file(f"{VOICE}.json").read_bytes())


def voice_inputs(phonemes: str) -> Tensors:
    table = _voice_config()["phoneme_id_map"]
    ids = [number for phoneme in phonemes for number in table[phoneme] + table["_"]]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        # Noise, length and duration noise: with no noise the voice is the same on every run.
        "scales": np.array([0, 1, 0], np.float32),
    }


@functools.cache
def _spoken() -> tuple[Array, int]:
    samples = ort_session(PIPER.file(VOICE)).run(None, voice_inputs(PHONEMES))[0]
    return samples.ravel(), _voice_config()["audio"]["sample_rate"]


def recording(rate: int) -> Array:
    """A pause, one spoken sentence and another pause, over a faint hiss."""
    samples, voice_rate = _spoken()
    count = len(samples) * rate // voice_rate
    resampled = np.fft.irfft(np.fft.rfft(samples), count) * rate / voice_rate
    audio = np.pad(resampled, round(PAUSE_SECONDS * rate))
    return (audio + np.random.default_rng(0).normal(0, 1e-3, len(audio))).astype(np.float32)


def chunks(audio: Array, rate: int) -> Array:
    """Silero's overlapping windows on the audio, as [chunk, 1, sample]."""
    step, context = round(CHUNK_SECONDS * rate), round(CONTEXT_SECONDS * rate)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(audio, (context, 0)), context + step)
    return windows[::step, np.newaxis].copy()


def chunk_inputs(chunk: Array, rate: int, state: Array | None = None) -> Tensors:
    if state is None:
        state = np.zeros((2, 1, 128), np.float32)
    return {"input": chunk, "state": state, "sr": np.array(rate, np.int64)}


def stream(session: Session, audio: Array, rate: int) -> Tensors:
    """Feeds each chunk's state to the next, and returns every chunk's probability and state."""
    probabilities, states = [], []
    state = None
    for chunk in chunks(audio, rate):
        probability, state = session.run(None, chunk_inputs(chunk, rate, state))
        probabilities.append(probability)
        states.append(state)
    return {"probability": np.ravel(probabilities), "state": np.stack(states)}
