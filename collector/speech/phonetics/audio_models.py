"""User-supplied models for speaker or accent embeddings and for predicted quality.

A name is an ONNX file that takes 16 kHz samples, on disk or as `owner/repository/file.onnx` on the
Hugging Face Hub, or else a Transformers audio model with safetensors weights.
"""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from collector.errors import InputError
from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.model_names import get_public_name
from collector.speech.phonetics.phones import MeasurementError

Vector = NDArray[np.floating]
Inference = Callable[[NDArray[np.float32]], Vector]


class AudioModel:
    def __init__(self, name: str, *, scores: bool) -> None:
        """Load the model `name`. With `scores`, it outputs predictions instead of embeddings."""
        # Reports show this name. An ONNX file on the Hub keeps its repository.
        self.name = get_public_name(name) if Path(name).exists() else name
        if not name.lower().endswith(".onnx") and not find_spec("transformers"):
            raise InputError(f"{name} needs PyTorch: pip install 'misheard[transformers]'")
        try:
            self._infer = (
                _load_onnx_model(name)
                if name.lower().endswith(".onnx")
                else _load_torch_model(name, scores)
            )
        except Exception as error:  # each runtime and the hub have error types of their own
            raise InputError(
                f"Cannot load {name}: {_get_first_line(error)}", "bad_model"
            ) from error

    def compute_embedding(self, audio: Audio) -> Vector:
        """Return a unit-length embedding of `audio`, averaged over frames if there are several."""
        output = np.atleast_2d(self._compute_output(audio))
        vector = output.reshape(-1, output.shape[-1]).mean(axis=0)
        if len(vector) < 2 or not vector.any():
            raise MeasurementError(f"{self.name} returned no embedding", code="bad_model")
        return np.asarray(vector / np.linalg.norm(vector))

    def compute_score(self, audio: Audio) -> float:
        output = self._compute_output(audio)
        if output.size != 1:
            raise MeasurementError(
                f"{self.name} returned {output.size} values, expected 1", "bad_model"
            )
        return float(output.item())

    def _compute_output(self, audio: Audio) -> Vector:
        try:
            output = np.asarray(self._infer(audio.resample(SAMPLE_RATE).samples), dtype=np.float64)
        except Exception as error:
            raise MeasurementError(
                f"{self.name} failed: {_get_first_line(error)}", "bad_model"
            ) from error
        if not np.isfinite(output).all():
            raise MeasurementError(f"{self.name} returned non-finite values", "bad_model")
        return output


def _load_onnx_model(name: str) -> Inference:
    import onnxruntime
    from huggingface_hub import hf_hub_download

    if not Path(name).is_file():
        if name.startswith((".", "/")) or name.count("/") < 2:
            raise FileNotFoundError(f"{name} does not exist")
        owner, repository, file = name.split("/", 2)
        name = hf_hub_download(f"{owner}/{repository}", file)
    session = onnxruntime.InferenceSession(name, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    if len(inputs) != 1 or any(isinstance(n, int) and n > 1 for n in inputs[0].shape):
        raise ValueError(f"expected one variable-length input, got {[x.shape for x in inputs]}")
    shape = (1,) * (len(inputs[0].shape) - 1) + (-1,)
    outputs = [output.name for output in session.get_outputs()]
    output_name = next((output for output in outputs if "embedding" in output), outputs[0])
    return lambda samples: session.run([output_name], {inputs[0].name: samples.reshape(shape)})[0]


def _load_torch_model(name: str, scores: bool) -> Inference:
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    head = (config.architectures or [""])[0]
    if scores and not head.endswith("Classification"):
        raise ValueError(f"architecture {head!r} has no classification head")
    model_class, field = (
        (transformers.AutoModelForAudioClassification, "logits")
        if scores
        else (transformers.AutoModelForAudioXVector, "embeddings")
        if head.endswith("XVector")
        else (transformers.AutoModel, "last_hidden_state")
    )
    model = model_class.from_pretrained(name, use_safetensors=True, trust_remote_code=False).eval()
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name, trust_remote_code=False)

    def run_model(samples: NDArray[np.float32]) -> Vector:
        with torch.inference_mode():
            inputs = extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            return np.asarray(model(**inputs)[field].float().numpy())

    return run_model


def _get_first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
