"""Token log-probabilities of the int8 Whisper graphs against transformers in float32."""

import json
import shutil

import numpy as np
import pytest

from collector.speech.audio.decoding import SAMPLE_RATE, decode_audio
from collector.speech.audio.excerpts import extract_excerpts
from collector.speech.recognisers import load_recogniser, store
from collector.speech.recognisers.whisper.recogniser import WINDOW_FRAMES, Whisper
from collector.speech.text.normalisation import Language
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

MODEL = "openai/whisper-base"
SPOKEN_TEXT = "My brother keeps the boat in a shed behind the house."
# The misread text has improbable tokens, whose log-probabilities are the most sensitive to error.
TEXTS = [SPOKEN_TEXT, "My mother keeps a boat in the shed beside the houses."]


@pytest.fixture(scope="module")
def excerpt():
    return extract_excerpts(decode_audio(synthesise_wav(SPOKEN_TEXT)))[0]


@pytest.fixture(scope="module")
def reference(excerpt):
    """Return the float32 encoder states, and each token sequence's log-probabilities."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL, dtype=torch.float32)
    tokenizer = load_recogniser(MODEL)._create_tokenizer(Language("en"))
    prefix = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
    extract_features = transformers.WhisperFeatureExtractor()
    features = extract_features(excerpt.samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    scores = {}
    with torch.no_grad():
        states = model.model.encoder(features.input_features).last_hidden_state
        for text in TEXTS:
            tokens = (*tokenizer.encode(f" {text}"), tokenizer.eot)
            inputs = torch.tensor([[*prefix, *tokens[:-1]]])
            logits = model(encoder_outputs=(states,), decoder_input_ids=inputs).logits
            rows = logits[0, len(prefix) - 1 :].log_softmax(-1).numpy()
            scores[tokens] = rows[np.arange(len(tokens)), tokens]
    return states[0].numpy(), scores


def compute_errors(states, bias, expected_scores):
    whisper = load_recogniser(MODEL)
    decoder = whisper._create_decoder(states, bias, whisper._create_tokenizer(Language("en")))
    decoder.evaluate_sequences(
        expected_scores
    )  # Both sequences in one pass, under the tree's attention mask.
    errors = [decoder.compute_costs(tokens) + scores for tokens, scores in expected_scores.items()]
    return np.abs(np.concatenate(errors))


def test_the_decoder_matches_transformers_on_the_same_encoder_states(reference):
    states, expected_scores = reference
    assert min(scores.min() for scores in expected_scores.values()) < -5
    errors = compute_errors(states, np.zeros(WINDOW_FRAMES, np.float32), expected_scores)
    assert errors.mean() < 0.1
    assert errors.max() < 0.6


def test_the_sparse_int8_encoder_and_the_decoder_match_transformers(reference, excerpt):
    errors = compute_errors(
        *load_recogniser(MODEL)._encode_excerpt(excerpt, full_window=False), reference[1]
    )
    assert errors.mean() < 0.25
    assert errors.max() < 1.5


def test_bpe_dropout_in_a_checkpoint_does_not_change_the_scores(excerpt, tmp_path):
    source = store.prepare_model("openai/whisper-tiny", print)
    directory = shutil.copytree(source, tmp_path / "model")
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    tokenizer["model"]["dropout"] = 0.5
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    expected, actual = (
        whisper.create_scorer(excerpt, Language("en")).score_prompt(TEXTS[1]).costs
        for whisper in (load_recogniser("openai/whisper-tiny"), Whisper("dropout", "", directory))
    )
    np.testing.assert_array_equal(actual, expected)
