"""Conversion of a wav2vec2 CTC checkpoint, in the base or large layout, to int8 ONNX graphs."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from collector.speech.audio.decoding import SAMPLE_RATE, Samples
from collector.speech.audio.excerpts import FRAME_SAMPLES
from collector.speech.recognisers.checkpoints import Checkpoint, Weights
from collector.speech.recognisers.graph import GraphBuilder, Value

REQUIRED_SETTINGS = {
    "sampling_rate": SAMPLE_RATE,
    "total_stride": FRAME_SAMPLES,
    "hidden_act": "gelu",
    "feat_extract_activation": "gelu",
    "has_adapter": False,
}


def convert_checkpoint(
    checkpoint: Checkpoint, config: dict[str, Any], output_directory: Path
) -> None:
    features = checkpoint.read_json("preprocessor_config.json")
    derived = {
        "total_stride": int(np.prod(config["conv_stride"])),
        "has_adapter": bool(config.get("add_adapter") or config.get("adapter_attn_dim")),
    }
    checkpoint.require_settings(config | features | derived, REQUIRED_SETTINGS)
    token_ids = checkpoint.read_json("vocab.json", required=True)
    weights = checkpoint.open_weights()
    Wav2Vec2Builder(output_directory / "features.onnx", config, weights).build_features()
    Wav2Vec2Builder(output_directory / "encoder.onnx", config, weights).build_encoder()
    kernels, strides = config["conv_kernel"], config["conv_stride"]
    receptive_field = 1 + np.dot(np.subtract(kernels, 1), np.cumprod([1, *strides[:-1]]))
    symbols = {index: symbol for symbol, index in token_ids.items()}
    settings = {
        "vocabulary": [symbols.get(index, "<unk>") for index in range(config["vocab_size"])],
        "blank": config.get("pad_token_id", 0),
        "window": [kernels[0], strides[0]],
        "receptive_field": int(receptive_field),
        "normalise": features.get("do_normalize", True),
    }
    (output_directory / "ctc.json").write_text(json.dumps(settings), encoding="utf-8")


class Wav2Vec2Builder(GraphBuilder):
    """The wav2vec2 graph builder. Activations are (time, channel) matrices with no batch axis."""

    def __init__(self, path: Path, config: dict[str, Any], weights: Weights) -> None:
        super().__init__(path, weights)
        self.config = config
        self.epsilon = config.get("layer_norm_eps", 1e-5)

    def build_features(self) -> None:
        """Build the graph from a chunk of `samples`, plus whole-recording statistics, to frames."""
        self.add_input("mean"), self.add_input("covariance")
        rows = self.op.Unsqueeze(self.add_input("samples"), [1])
        for index in range(len(self.config["conv_stride"])):
            rows = self.add_convolution(rows, index)
        rows = self.add_norm(rows, "wav2vec2.feature_projection.layer_norm", self.epsilon)
        # This layer is small and sensitive to quantisation, so it stays in float32.
        parameters = self.get_parameters("wav2vec2.feature_projection.projection")
        self.save([self.op.Gemm(rows, *parameters, transB=1)])

    def build_encoder(self) -> None:
        """Build the graph from all `frames` to (frame, symbol) log-probabilities."""
        rows = self.op.Add(self.add_input("frames"), self.add_position_embedding("frames"))
        is_pre_norm = self.config.get("do_stable_layer_norm", False)
        add_norm = partial(self.add_norm, epsilon=self.epsilon)
        rows = rows if is_pre_norm else add_norm(rows, "wav2vec2.encoder.layer_norm")
        for index in range(self.config["num_hidden_layers"]):
            layer = f"wav2vec2.encoder.layers.{index}"
            for add_block, norm_name in (
                (self.add_self_attention, f"{layer}.layer_norm"),
                (self.add_feed_forward, f"{layer}.final_layer_norm"),
            ):
                if is_pre_norm:
                    rows = self.op.Add(rows, add_block(add_norm(rows, norm_name), layer))
                else:
                    rows = add_norm(self.op.Add(rows, add_block(rows, layer)), norm_name)
        rows = add_norm(rows, "wav2vec2.encoder.layer_norm") if is_pre_norm else rows
        logits = self.op.Gemm(rows, *self.get_parameters("lm_head"), transB=1)
        self.save([self.op.LogSoftmax(logits)])

    def add_convolution(self, rows: Value, index: int) -> Value:
        """Add convolution `index` as a matrix product (im2col), so that it can run in int8."""
        name = f"wav2vec2.feature_extractor.conv_layers.{index}"
        kernel = self.weights[f"{name}.conv.weight"].transpose(0, 2, 1)
        bias = self.weights.get(f"{name}.conv.bias")
        kernel_size, stride = kernel.shape[1], self.config["conv_stride"][index]
        kernel = kernel.reshape(len(kernel), -1)
        length = self.op.Gather(self.op.Shape(rows), 0)
        starts = self.op.Range(0, self.op.Sub(length, kernel_size - 1), stride)
        indices = self.op.Add(self.op.Unsqueeze(starts, [1]), np.arange(kernel_size))
        windows = self.op.Flatten(self.op.Gather(rows, indices))
        has_layer_norm = self.config.get("feat_extract_norm") == "layer"
        if index:
            rows = self.add_linear(windows, kernel, bias)
        elif has_layer_norm:
            rows = self.op.Gemm(windows, kernel, *([] if bias is None else [bias]), transB=1)
        else:
            rows = self.add_group_normalised_convolution(windows, kernel, name)
        if has_layer_norm:
            rows = self.add_norm(rows, f"{name}.layer_norm")
        return self.op.Gelu(rows)

    def add_group_normalised_convolution(self, windows: Value, kernel: Samples, name: str) -> Value:
        """Add the first convolution, with its group norm folded into `kernel`.

        Each channel's variance is derived from the covariance of `windows`. This avoids several
        passes over the model's largest tensor, and allows the audio to be processed in chunks.
        """
        gain, shift = self.get_parameters(f"{name}.layer_norm")
        centred = self.op.Sub(windows, "mean")
        products = self.op.Mul(self.op.MatMul("covariance", kernel.T), kernel.T)
        deviation = self.op.Sqrt(self.op.Add(self.op.ReduceSum(products, [0]), 1e-5))
        return self.op.Gemm(centred, self.op.Div(kernel.T * gain, deviation), shift)

    def add_position_embedding(self, rows: Value) -> Value:
        name = "wav2vec2.encoder.pos_conv_embed.conv"
        parts = ("weight_g", "weight_v")
        if f"{name}.weight_g" not in self.weights:
            parts = ("parametrizations.weight.original0", "parametrizations.weight.original1")
        gain, direction = (self.weights[f"{name}.{part}"] for part in parts)
        kernel = gain * direction / np.linalg.norm(direction, axis=(0, 1), keepdims=True)
        kernel_size = kernel.shape[2]
        output = self.op.Conv(
            self.op.Unsqueeze(self.op.Transpose(rows), [0]),
            kernel,
            self.weights[f"{name}.bias"],
            group=self.config["num_conv_pos_embedding_groups"],
            pads=[kernel_size // 2, (kernel_size - 1) // 2],
        )
        return self.op.Gelu(self.op.Transpose(self.op.Squeeze(output, [0])))

    def add_self_attention(self, rows: Value, layer: str) -> Value:
        head_count = self.config["num_attention_heads"]
        projected = [self.add_dense(rows, f"{layer}.attention.{part}_proj") for part in "qkv"]
        head_size = self.config["hidden_size"] // head_count
        output = self.add_per_head_attention(projected, head_count, head_size)
        return self.add_dense(output, f"{layer}.attention.out_proj")

    def add_feed_forward(self, rows: Value, layer: str) -> Value:
        hidden = self.add_dense(rows, f"{layer}.feed_forward.intermediate_dense")
        return self.add_dense(self.op.Gelu(hidden), f"{layer}.feed_forward.output_dense")
