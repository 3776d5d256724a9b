import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, decode_audio
from collector.speech.audio.excerpts import Excerpt, extract_excerpts
from collector.speech.recognisers import (
    HubUnreachableError,
    UnusableModelError,
    load_recogniser,
    model_selection,
    store,
)
from collector.speech.text.alignment import is_equivalent
from collector.speech.text.normalisation import Language
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

EN = Language("en")
TINY, CTC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
SPOKEN_TEXT = "My brother keeps the boat in a shed behind the house."


@pytest.fixture(scope="module")
def speech():
    return decode_audio(synthesise_wav(SPOKEN_TEXT)).resample(SAMPLE_RATE)


@pytest.fixture
def models_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("MISHEARD_MODELS_DIR", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


def compute_reference_posteriors(model, audio):
    import torch

    samples = (audio.samples - audio.samples.mean()) / np.sqrt(audio.samples.var() + 1e-7)
    with torch.no_grad():
        return model.eval()(torch.tensor(samples)[None]).logits[0].softmax(-1).numpy()


@pytest.mark.parametrize("name", [TINY, CTC])
def test_fast_and_standard_paths_transcribe_the_sentence(name, speech):
    recogniser = load_recogniser(name)
    assert is_equivalent(SPOKEN_TEXT, recogniser.transcribe(speech, EN), EN)
    assert is_equivalent(SPOKEN_TEXT, recogniser.transcribe_standard(speech, EN), EN)
    assert len(recogniser.revision) == 40


@pytest.mark.parametrize("name", [TINY, CTC])
def test_likelihood_is_higher_for_the_spoken_word(name):
    correct, wrong = load_recogniser(name).compute_likelihoods(
        decode_audio(synthesise_wav("Morning.")), ["morning", "warning"], EN
    )
    assert correct > wrong


def test_transcript_is_independent_of_drafts(speech):
    (excerpt,) = extract_excerpts(speech)
    drafts = [[], [SPOKEN_TEXT], ["The fairy leaves a station at eleven."], ["la " * 900], [""]]
    with ThreadPoolExecutor(3) as pool:
        transcripts = pool.map(
            lambda draft: load_recogniser(TINY).create_scorer(excerpt, EN, draft).text, drafts
        )
    assert set(transcripts) == {load_recogniser(TINY).transcribe(speech, EN)}


def test_sparse_padding_approximates_the_full_window_encoding(speech):
    excerpt = Excerpt.from_audio(speech)
    fast, full = (
        load_recogniser(TINY)._encode_excerpt(excerpt, full_window=full)[0]
        for full in (False, True)
    )
    cosines = (fast * full).sum(1) / np.linalg.norm(fast, axis=1) / np.linalg.norm(full, axis=1)
    assert cosines[: len(excerpt.frames)].mean() > 0.95


def test_wav2vec2_in_the_base_layout_agrees_with_transformers(transformers, speech):
    expected = compute_reference_posteriors(
        transformers.Wav2Vec2ForCTC.from_pretrained(CTC), speech
    )
    actual = load_recogniser(CTC).compute_posteriors(speech)
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).sum(axis=1).mean() < 0.03


def test_wav2vec2_in_the_large_layout_agrees_with_transformers(
    transformers, speech, tmp_path, models_directory
):
    transformers.set_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=8,
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=96,
        conv_dim=[40] * 7,
        conv_bias=True,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    model = transformers.Wav2Vec2ForCTC(config)
    for parameter in model.parameters():
        # Default norms and biases are ones and zeros, which would hide a misplaced tensor.
        parameter.data += parameter.data.clone().normal_(std=0.1)
    model.save_pretrained(tmp_path / "large", max_shard_size="600KB")
    symbols = {symbol: index for index, symbol in enumerate(["<pad>", *"|abcdeå"])}
    (tmp_path / "large/vocab.json").write_text(json.dumps(symbols))
    expected = compute_reference_posteriors(model, speech)
    actual = load_recogniser(str(tmp_path / "large")).compute_posteriors(speech)
    assert np.abs(actual - expected).max() < 0.03 < expected.std(axis=0).max()
    assert load_recogniser(str(tmp_path / "large")).compute_posteriors(
        Audio(speech.samples[:9], SAMPLE_RATE)
    ).shape == (1, 8)


def test_faster_whisper_directory_loads_without_a_tokenizer(speech, tmp_path, monkeypatch):
    converted = store.prepare_model(TINY, print)
    (tmp_path / "ct2").mkdir()
    for name in ("model.bin", "config.json", "vocabulary.json"):
        shutil.copy(converted / name, tmp_path / "ct2")
    monkeypatch.setenv("MISHEARD_MODELS_DIR", str(tmp_path / "models"))
    assert is_equivalent(
        SPOKEN_TEXT, load_recogniser(str(tmp_path / "ct2")).transcribe(speech, EN), EN
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no config.json"),
        ({"config.json": "{"}, "damaged"),
        ({"config.json": '{"model_type": "bert"}'}, "not Whisper, wav2vec2 or Parakeet"),
        (
            {"config.json": '{"model_type": "whisper"}', "tokenizer.json": "", "model.pt": ""},
            "pickles are not read",
        ),
        (
            {"config.json": "{}", "tokenizer.json": "", "vocabulary.txt": "", "model.bin": "x"},
            "damaged",
        ),
    ],
)
def test_invalid_model_directory_raises_with_the_cause(files, cause, tmp_path, models_directory):
    (tmp_path / "model").mkdir()
    for name, content in files.items():
        (tmp_path / "model" / name).write_text(content)
    with pytest.raises(UnusableModelError, match=cause):
        load_recogniser(str(tmp_path / "model"))
    assert not [path for path in models_directory.iterdir() if path.is_dir()]


def set_hub_error_status(monkeypatch, status):
    def download_file(*args, **kwargs):
        error = OSError(status)
        error.response = SimpleNamespace(status_code=status)
        raise error

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_file)


def test_load_panel_skips_unusable_candidates(monkeypatch):
    load_recogniser(TINY), load_recogniser(CTC)
    set_hub_error_status(monkeypatch, 403)
    selection = model_selection.load_panel(
        ["some/gated", "not a name", TINY, TINY, CTC, "never/asked"], EN, size=2
    )
    assert (selection.names, list(selection.refused)) == ([TINY, CTC], ["some/gated", "not a name"])
    assert "does not know" in model_selection.load_panel([TINY], Language("xx")).refused[TINY]


def test_load_panel_raises_during_a_hub_outage(monkeypatch, models_directory):
    set_hub_error_status(monkeypatch, 503)
    with pytest.raises(HubUnreachableError):
        model_selection.load_panel(["some/model", TINY], EN)


def test_cached_rejection_applies_during_a_hub_outage(monkeypatch, models_directory):
    for status in (403, 503):
        set_hub_error_status(monkeypatch, status)
        assert list(model_selection.load_panel(["some/gated"], EN).refused) == ["some/gated"]


def test_gpu_failure_falls_back_to_the_cpu(monkeypatch, speech):
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    assert is_equivalent(SPOKEN_TEXT, store.open_recogniser(TINY, print).transcribe(speech, EN), EN)
