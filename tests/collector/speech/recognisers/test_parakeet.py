"""The Parakeet back end against transformers in float32, on a small model with random weights."""

import json
import math

import numpy as np
import pytest
import tokenizers

from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.audio.excerpts import Excerpt
from collector.speech.recognisers import UnusableModelError, store
from collector.speech.recognisers.parakeet.decoding import (
    Emission,
    compute_log_likelihoods,
    decode_greedy,
)
from collector.speech.recognisers.parakeet.features import compute_features
from collector.speech.recognisers.parakeet.recogniser import Parakeet, ParakeetScorer
from collector.speech.text.normalisation import Language

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

ENGLISH = Language("en")
PIECES = ["<unk>", "<pad>", "▁", "a", "b", "A", "1", ".", "'", "▁a", "▁b"]
BLANK = len(PIECES)
MEL_BIN_COUNT = 32
# 3.3 s: longer than one chunk of the subsampling network, and not a whole number of frames.
SAMPLE_COUNT = 53_001
SAMPLES = np.random.default_rng(0).standard_normal(SAMPLE_COUNT, "f") * np.sin(
    np.arange(SAMPLE_COUNT, dtype="f") / 900
)


@pytest.fixture(scope="module")
def reference_model():
    transformers.set_seed(0)
    encoder_config = {
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_mel_bins": MEL_BIN_COUNT,
        "subsampling_conv_channels": 8,
    }
    config = transformers.ParakeetTDTConfig(
        encoder_config=encoder_config,
        decoder_hidden_size=32,
        vocab_size=BLANK + 1,
        blank_token_id=BLANK,
        pad_token_id=1,
    )
    model = transformers.ParakeetForTDT(config).eval()
    # Default norms and biases are ones and zeros, which would hide a misplaced tensor.
    # Default weights are so small that the output would barely depend on the input.
    for name, tensor in model.state_dict().items():
        if tensor.ndim > 1:
            gain = 2 if name.startswith(("encoder.subsampling", "decoder")) else 1
            tensor.normal_(std=gain * tensor[0].numel() ** -0.5)
        elif tensor.ndim == 1:
            tensor += torch.randn_like(tensor) * 0.1
    # On tensors this small, a thread pool only adds contention.
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    yield model.requires_grad_(False)
    torch.set_num_threads(thread_count)


@pytest.fixture(scope="module")
def checkpoint_directory(reference_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("parakeet")
    reference_model.save_pretrained(directory)
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    merges = [("▁", "a"), ("▁", "b")]
    model = tokenizers.models.BPE(vocabulary, merges, dropout=0.9, unk_token="<unk>")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    tokenizer.add_tokens(["1", "<blank>"])
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


@pytest.fixture(scope="module")
def parakeet(checkpoint_directory, tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("MISHEARD_MODELS_DIR", str(tmp_path_factory.mktemp("models")))
        return store.open_recogniser(str(checkpoint_directory), print)


@pytest.fixture(scope="module")
def reference_inputs():
    extract_features = transformers.ParakeetFeatureExtractor(feature_size=MEL_BIN_COUNT)
    return extract_features(SAMPLES, sampling_rate=SAMPLE_RATE, return_tensors="pt")


@pytest.fixture(scope="module")
def frames(parakeet):
    return parakeet.network.encode_samples(SAMPLES)


def test_features_match_transformers(reference_inputs):
    expected = reference_inputs.input_features[reference_inputs.attention_mask.bool()]
    np.testing.assert_allclose(compute_features(SAMPLES, MEL_BIN_COUNT), expected, atol=1e-3)


def test_the_encoder_matches_transformers(reference_model, reference_inputs, frames):
    output = reference_model.get_audio_features(**reference_inputs)
    expected = output.pooler_output[output.attention_mask.bool()].numpy()
    assert frames.shape == expected.shape
    assert np.abs(frames - expected).max() < 0.1 < expected.std(axis=0).mean() / 4


def test_log_likelihoods_match_the_transformers_loss(
    reference_model, reference_inputs, parakeet, frames
):
    sequences = [(9, 4, 10, 7), (9, 4), (9, 3, 10, 7), (10,), (9, 4)]
    expected = [
        -reference_model(
            **reference_inputs,
            decoder_input_ids=torch.tensor([[BLANK, *tokens]]),
            labels=torch.tensor([tokens]),
            reduction="sum",
        ).loss.item()
        for tokens in sequences
    ]
    actual = compute_log_likelihoods(parakeet.network, frames, sequences, beam_width=1000)
    assert actual == pytest.approx(expected, abs=0.2)


def test_pruning_only_lowers_a_score_and_does_not_depend_on_other_sequences(parakeet, frames):
    sequences = [(9, 4, 10, 7), (9, 4), ()]
    exact = compute_log_likelihoods(parakeet.network, frames, sequences, beam_width=1000)
    pruned = compute_log_likelihoods(parakeet.network, frames, sequences, beam_width=3)
    assert -math.inf < pruned[0] < exact[0]
    assert pruned[1] <= exact[1]
    assert pruned[2] == exact[2]
    for tokens, score in zip(sequences, pruned, strict=True):
        assert compute_log_likelihoods(parakeet.network, frames, [tokens], beam_width=3) == [score]


def test_greedy_steps_match_transformers_within_tolerance(
    reference_model, reference_inputs, parakeet, frames
):
    emissions = decode_greedy(parakeet.network, frames)
    assert len(emissions) > 5
    tokens = torch.tensor([[BLANK, *(emission.token for emission in emissions)]])
    logits = reference_model(**reference_inputs, decoder_input_ids=tokens).logits[0]
    for index, (token, frame_index, duration) in enumerate(emissions):
        token_logits, duration_logits = logits[frame_index, index].split(BLANK + 1)
        assert token_logits.max() - token_logits[token] < 0.1
        assert duration_logits.max() - duration_logits[duration] < 0.1


def test_texts_are_tokenised_as_the_model_emits_them(parakeet):
    result = parakeet.create_scorer(Excerpt.from_audio(Audio(SAMPLES, SAMPLE_RATE)), ENGLISH)
    assert parakeet.tokenizer.encode("a 1b").tokens == ["▁a", "▁", "1", "b"]
    plain, typographic, unknown, control = result.score_texts(
        ["a'b b.", " “a\N{RIGHT SINGLE QUOTATION MARK}b”  (b).", "z", "<blank>"]
    )
    assert plain == typographic > unknown == control == -math.inf
    expected = np.logaddexp.reduce(result.score_texts(["ab", "Ab", "ab.", "Ab."]))
    assert result.compute_likelihoods(["AB!"]) == pytest.approx([expected])


def test_word_times_refer_to_the_whole_recording(parakeet, frames, monkeypatch):
    emissions = [(9, 1, 2), (4, 3, 1), (0, 4, 1), (10, 10, 0), (7, 20, 4)]
    module = "collector.speech.recognisers.parakeet.recogniser"
    monkeypatch.setattr(f"{module}.decode_greedy", lambda *_: [Emission(*e) for e in emissions])
    # The excerpt starts 1 s into the recording, and omits a 2 s pause after its first 0.5 s.
    excerpt = Excerpt(SAMPLES, np.r_[50:75, 175:315], np.ones(165, bool))
    result = ParakeetScorer(excerpt, ENGLISH, parakeet.network, parakeet.tokenizer, frames)
    assert result.text == "ab b."
    assert [(word.start, word.end) for word in result.words] == [(1.08, 1.32), (3.8, 3.88)]


def test_a_recording_shorter_than_one_frame_is_scored(parakeet):
    result = parakeet.create_scorer(Excerpt.from_audio(Audio(SAMPLES[:9], SAMPLE_RATE)), ENGLISH)
    assert all(map(math.isfinite, result.score_texts(["", "a b a b"])))


def test_published_model_rejects_an_unsupported_language(parakeet, monkeypatch):
    assert isinstance(parakeet, Parakeet)
    parakeet.require_language(Language("ja"))
    monkeypatch.setattr(parakeet, "name", "nvidia/parakeet-tdt-0.6b-v3@main")
    parakeet.require_language(Language("sv"))
    with pytest.raises(UnusableModelError, match="language 'ja'"):
        parakeet.require_language(Language("ja"))


def test_an_unsupported_variant_is_refused_with_the_setting(checkpoint_directory, tmp_path):
    config = json.loads((checkpoint_directory / "config.json").read_text())
    config["encoder_config"]["subsampling_factor"] = 4
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UnusableModelError, match="subsampling_factor is 4, expected 8"):
        store.open_recogniser(str(tmp_path), print)
