import numpy as np
import onnx
import pytest

from collector.errors import InputError
from collector.speech.phonetics.audio_models import AudioModel
from collector.speech.phonetics.phones import MeasurementError
from tests.collector.speech.phonetics.synthesis import synthesise_vowel

AUDIO = synthesise_vowel(120, (500, 1500, 2500), seconds=0.6)


def test_onnx_model_returns_a_score(tmp_path):
    graph = "peak (float[1, N] samples) => (float[1, 1] mos) { mos = ReduceMax(samples) }"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
    onnx.save(model, tmp_path / "mos.onnx")
    network = AudioModel(str(tmp_path / "mos.onnx"), scores=True)
    assert network.compute_score(AUDIO) == pytest.approx(AUDIO.samples.max())
    with pytest.raises(MeasurementError, match="no embedding"):
        network.compute_embedding(AUDIO)


def test_invalid_model_raises_a_one_line_error(tmp_path):
    (tmp_path / "bad.onnx").write_text("no model")
    for name in ("bad.onnx", "missing.onnx"):
        with pytest.raises(InputError, match=r"^Cannot load [^\n]+$"):
            AudioModel(str(tmp_path / name), scores=False)


@pytest.mark.heavy
def test_transformers_speaker_model_returns_an_x_vector(tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.Wav2Vec2Config(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=[8] * 7,
        tdnn_dim=[8] * 5,
        xvector_output_dim=6,
    )
    transformers.Wav2Vec2ForXVector(config).save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    embedding = AudioModel(str(tmp_path), scores=False).compute_embedding(AUDIO)
    assert embedding.shape == (6,) and np.linalg.norm(embedding) == pytest.approx(1)
    with pytest.raises(InputError, match="no classification head"):
        AudioModel(str(tmp_path), scores=True)
