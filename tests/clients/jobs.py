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


def sherpa_onnx(model, recording):
    import sherpa_onnx

    config = sherpa_onnx.VadModelConfig(silero_vad=sherpa_onnx.SileroVadModelConfig(model=model))
    detector, audio, places = sherpa_onnx.VoiceActivityDetector(config), np.load(recording), []
    for start in range(0, len(audio), 512):
        detector.accept_waveform(audio[start : start + 512])
    detector.flush()
    while not detector.empty():
        places.append([detector.front.start, len(detector.front.samples)])
        detector.pop()
    return {"places": places, "numbers": places}


def tfidf():
    import pandas as pd
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType
    from sklearn.compose import ColumnTransformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    reviews = ["The ferry was quick", "A slow, cold ferry", "Warm bread", "The bread was stale"]
    known = pd.DataFrame({"review": reviews, "town": ["Bergen", "Oslo", "Bergen", "Oslo"]})
    columns = [
        ("words", TfidfVectorizer(ngram_range=(1, 2)), "review"),
        ("towns", OneHotEncoder(handle_unknown="ignore"), ["town"]),
    ]
    pipeline = make_pipeline(ColumnTransformer(columns), LogisticRegression())
    pipeline.fit(known, ["good", "bad", "good", "bad"])
    types = [(name, StringTensorType([None, 1])) for name in known]
    options = {TfidfVectorizer: {"locale": "C"}, LogisticRegression: {"zipmap": False}}
    model = to_onnx(pipeline, initial_types=types, options=options)
    new = pd.DataFrame(
        {"review": ["Quick warm ferry!", None, "stale and cold"], "town": [None, "Bergen", "Oslo"]}
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    labels, scores = session.run(None, {name: new[[name]].to_numpy() for name in new})
    np.testing.assert_allclose(scores, pipeline.predict_proba(new.fillna("")), atol=1e-5)
    return {"labels": labels.tolist(), "numbers": scores.tolist()}


def sentence_transformers(folder, *sentences):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(folder, backend="onnx")
    return {"numbers": model.encode(list(sentences), normalize_embeddings=True).tolist()}


def optimum_shrink(checkpoint, folder):
    """Exports a model that answers questions, and optimises and then quantizes it."""
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from optimum import onnxruntime as optimum

    model = optimum.ORTModelForQuestionAnswering.from_pretrained(checkpoint, export=True)
    optimum.ORTOptimizer.from_pretrained(model).optimize(
        optimum.AutoOptimizationConfig.O2(), folder
    )
    settings = optimum.AutoQuantizationConfig.avx2(is_static=False, reduce_range=True)
    optimum.ORTQuantizer.from_pretrained(model).quantize(settings, folder)
    files = Path(folder, "model_optimized.onnx"), Path(folder, "both.onnx")
    quantize_dynamic(
        *files, reduce_range=True, extra_options={"DefaultTensorType": TensorProto.FLOAT}
    )
    return {}


def optimum_answer(checkpoint, folder, question, passage):
    from optimum.onnxruntime import ORTModelForQuestionAnswering
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    inputs, labels, numbers = tokenizer(question, passage, return_tensors="pt"), [], []
    for name in ("model_optimized.onnx", "model_quantized.onnx", "both.onnx"):
        result = ORTModelForQuestionAnswering.from_pretrained(folder, file_name=name)(**inputs)
        span = slice(result.start_logits.argmax(), result.end_logits.argmax() + 1)
        labels.append(tokenizer.decode(inputs.input_ids[0, span]))
        numbers.append(result.start_logits.tolist())
    return {"labels": labels, "numbers": numbers[0]}


def optimum_generate(checkpoint, folder, prompt):
    """Exports the model too, if the folder does not have it yet."""
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    if not Path(folder).exists():
        ORTModelForCausalLM.from_pretrained(checkpoint, export=True).save_pretrained(folder)
    model, tokenizer = (
        ORTModelForCausalLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(checkpoint),
    )
    settings = {"max_new_tokens": 20, "output_logits": True, "return_dict_in_generate": True}
    result = model.generate(**tokenizer(prompt, return_tensors="pt"), **settings)
    return {"text": tokenizer.decode(result.sequences[0]), "numbers": result.logits[-1].tolist()}


def extensions(checkpoint, sentence):
    from onnxruntime_extensions import gen_processing_models, get_library_path
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(checkpoint, use_fast=False)
    model, _ = gen_processing_models(tokenizer, pre_kwargs={})
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(get_library_path())
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    ids = (
        session.run(None, {session.get_inputs()[0].name: np.array([sentence])})[0].ravel().tolist()
    )
    assert ids == tokenizer.encode(sentence)
    return {"ids": ids, "numbers": ids}


if __name__ == "__main__":
    answer = globals()[sys.argv[1]](*sys.argv[2:])
    runtime = {
        "is_samebit": onnxruntime.get_build_info().startswith("samebit "),
        "process_map": Path("/proc/self/maps").read_text(),
    }
    print(json.dumps({"answer": answer, "runtime": runtime}))
