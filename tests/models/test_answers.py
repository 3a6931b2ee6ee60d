"""Each trained model gives the answer that a person would give."""

import numpy as np
import pytest

import samebit
from zoo import images, models, speech, text

PARAPHRASES = {
    "A man is playing the guitar.": "Someone strums a musical instrument.",
    "The stock market fell sharply today.": "Share prices dropped a lot this afternoon.",
    "How do I reset my password?": "I forgot my login details and need new ones.",
    "The cat sleeps on the sofa.": "A kitten naps on a couch.",
}

# ImageNet's class numbers: espresso; and the tabby, tiger and Egyptian cats.
ESPRESSO = {967}
SHORT_HAIRED_CATS = {281, 282, 285}


def open_session(name):
    return samebit.InferenceSession(models.load(name).path)


@pytest.mark.parametrize("name", ["minilm", "minilm-int8"])
def test_a_sentence_is_nearest_to_its_paraphrase(name):
    session = open_session(name)
    candidates = list(PARAPHRASES.values())
    embeddings = np.stack([text.embed(session, candidate) for candidate in candidates])
    nearest = {
        sentence: candidates[np.argmax(embeddings @ text.embed(session, sentence))]
        for sentence in PARAPHRASES
    }
    assert nearest == PARAPHRASES


def test_distilbert_finds_the_answers_in_a_passage():
    expected = {
        "Who repaired the lighthouse?": "Margaret Olsen",
        "When was the lighthouse built?": "1874",
        "Where did the glass come from?": "Bergen",
    }
    session = open_session("distilbert")
    answers = {question: text.answer(session, question, text.PASSAGE) for question in expected}
    assert answers == expected


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
@pytest.mark.parametrize(
    ("photograph", "classes"), [(images.COFFEE, ESPRESSO), (images.CAT, SHORT_HAIRED_CATS)]
)
def test_resnet_names_what_is_in_a_photograph(name, photograph, classes):
    (logits,) = open_session(name).run(None, images.photograph_inputs(photograph))
    assert logits.argmax() in classes


@pytest.mark.parametrize("name", ["silero-16k", "silero-8k"])
def test_silero_tells_speech_from_the_pauses_around_it(name):
    is_speech = models.load(name).run(open_session(name))["probability"] > 0.5
    pause = round(speech.PAUSE_SECONDS / speech.CHUNK_SECONDS)
    # The detector takes a few chunks to follow each change.
    lag = 4
    assert not is_speech[: pause - lag].any()
    assert is_speech[pause + lag : -pause - lag].mean() > 0.9
    assert not is_speech[-pause + lag :].any()
