"""Conversion of a transformers `ParakeetForTDT` checkpoint to int8 ONNX, one tensor at a time."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from collector.speech.audio.decoding import SAMPLE_RATE
from collector.speech.recognisers.checkpoints import Checkpoint, Weights
from collector.speech.recognisers.graph import CONTRIB_DOMAIN, GraphBuilder, Value
from collector.speech.recognisers.parakeet import features

SUBSAMPLING_FACTOR = 8
GRAPH_NAMES = ("subsampling", "encoder", "predictor", "joint")
BATCH_NORM_EPSILON = 1e-5
# The values that the graphs and `features` assume. A missing key has this value in transformers.
REQUIRED_SETTINGS = {
    "hidden_act": "silu",
    "joint_hidden_act": "relu",
    "subsampler_hidden_act": "relu",
    "subsampling_conv_kernel_size": 3,
    "subsampling_conv_stride": 2,
    "subsampling_factor": SUBSAMPLING_FACTOR,
    "sampling_rate": SAMPLE_RATE,
    "n_fft": features.FFT_SIZE,
    "win_length": features.WINDOW_LENGTH,
    "hop_length": features.HOP_LENGTH,
    "preemphasis": features.PREEMPHASIS,
}


def convert_checkpoint(
    checkpoint: Checkpoint, config: dict[str, Any], output_directory: Path
) -> None:
    _validate_settings(checkpoint, config)
    _write_tokenizer(checkpoint, output_directory / "tokenizer.json")
    weights = checkpoint.open_weights()
    for name in GRAPH_NAMES:
        builder = ParakeetBuilder(output_directory / f"{name}.onnx", config, weights)
        getattr(builder, f"build_{name}")()
    (output_directory / "config.json").write_text(json.dumps(config), encoding="utf-8")


def _validate_settings(checkpoint: Checkpoint, config: dict[str, Any]) -> None:
    settings = {
        **config["encoder_config"],
        "joint_hidden_act": config["hidden_act"],
        **checkpoint.read_json("preprocessor_config.json"),
        **checkpoint.read_json("processor_config.json").get("feature_extractor", {}),
    }
    head_count = settings["num_attention_heads"]
    checkpoint.require_settings(settings, REQUIRED_SETTINGS | {"num_key_value_heads": head_count})


def _write_tokenizer(checkpoint: Checkpoint, path: Path) -> None:
    """Write a deterministic tokenizer that produces the token sequences the model emits.

    Digits and control tokens are listed in `added_tokens`, which makes the tokenizer split around
    them: it would put a word boundary inside "21st", and parse "<blank>" in a prompt.
    """
    tokenizer = checkpoint.read_json("tokenizer.json", required=True)
    tokenizer.update(added_tokens=[], post_processor=None, truncation=None, padding=None)
    tokenizer["model"]["dropout"] = None
    path.write_text(json.dumps(tokenizer), encoding="utf-8")


class ParakeetBuilder(GraphBuilder):
    """Parakeet's graph builder. Activations are (frame, channel) matrices with no batch axis."""

    def __init__(self, path: Path, config: dict[str, Any], weights: Weights) -> None:
        super().__init__(path, weights)
        self.config = config
        self.encoder_config = config["encoder_config"]

    def build_subsampling(self) -> None:
        """Build the graph from (frame, mel bin) `features` to embeddings at 1/8 of the rate."""
        prefix = "encoder.subsampling"
        channel_count = self.encoder_config["subsampling_conv_channels"]
        strided = {"strides": [2, 2], "pads": [1, 1, 1, 1]}
        maps = self.op.Unsqueeze(self.add_input("features"), [0, 1])
        maps = self.op.Conv(maps, *self.get_parameters(f"{prefix}.layers.0"), **strided)
        for index in (2, 5):
            depthwise = self.get_parameters(f"{prefix}.layers.{index}")
            maps = self.op.Conv(self.op.Relu(maps), *depthwise, group=channel_count, **strided)
            maps = self.op.Conv(maps, *self.get_parameters(f"{prefix}.layers.{index + 1}"))
        rows = self.op.Transpose(self.op.Relu(maps), perm=[2, 0, 1, 3])
        # In int8, this layer alone would double the error of the likelihoods.
        parameters = self.get_parameters(f"{prefix}.linear")
        rows = self.op.Gemm(self.op.Flatten(rows), *parameters, transB=1)
        if self.encoder_config["scale_input"]:
            rows = self.op.Mul(rows, self.encoder_config["hidden_size"] ** 0.5)
        self.save([rows])

    def build_encoder(self) -> None:
        """Build the graph from T `embeddings` and 2T relative `positions` to the joint's input."""
        rows = self.add_input("embeddings")
        self.add_input("positions")
        for index in range(self.encoder_config["num_hidden_layers"]):
            layer = f"encoder.layers.{index}"
            for add_block, block_name, norm_name in (
                (self.add_feed_forward, "feed_forward1", "norm_feed_forward1"),
                (self.add_self_attention, "self_attn", "norm_self_att"),
                (self.add_convolution, "conv", "norm_conv"),
                (self.add_feed_forward, "feed_forward2", "norm_feed_forward2"),
            ):
                normalised = self.add_norm(rows, f"{layer}.{norm_name}")
                rows = self.op.Add(rows, add_block(normalised, f"{layer}.{block_name}"))
            rows = self.add_norm(rows, f"{layer}.norm_out")
        self.save([self.add_dense(rows, "encoder_projector")])

    def build_predictor(self) -> None:
        """Build one LSTM step: from a `token` and `state` to the joint's input and next state."""
        embedding = self.weights["decoder.embedding.weight"].astype(np.float16)
        rows = self.op.Cast(self.op.Gather(embedding, self.add_input("token", np.int64)), to=1)
        state_count = 2 * self.config["num_decoder_layers"]
        states = self.split_evenly(self.add_input("state"), state_count, axis=0)
        next_states = []
        for index, (hidden, cell) in enumerate(zip(states[::2], states[1::2], strict=True)):
            projections = [
                self.add_linear(
                    source,
                    self.weights[f"decoder.lstm.weight_{suffix}_l{index}"],
                    self.weights[f"decoder.lstm.bias_{suffix}_l{index}"],
                )
                for source, suffix in ((rows, "ih"), (hidden, "hh"))
            ]
            gates = self.op.Add(*projections)
            input_gate, forget_gate, candidate, output_gate = self.split_evenly(gates, 4)
            update = self.add_gate(self.op.Tanh(candidate), input_gate)
            next_cell = self.op.Add(self.add_gate(cell, forget_gate), update)
            rows = self.add_gate(self.op.Tanh(next_cell), output_gate)
            next_states += [rows, next_cell]
        prediction = self.add_dense(rows, "decoder.decoder_projector")
        self.save([prediction, self.op.Concat(*next_states, axis=0)])

    def build_joint(self) -> None:
        """Build the graph from `frames` and a `prediction` to token and duration scores."""
        rows = self.op.Relu(self.op.Add(self.add_input("frames"), self.add_input("prediction")))
        sizes = [self.config["vocab_size"], len(self.config["durations"])]
        logits = self.add_node("Split", [self.add_dense(rows, "joint.head"), sizes], 2, axis=1)
        self.save([self.op.LogSoftmax(part) for part in logits])

    def add_gate(self, rows: Value, gate: Value) -> Value:
        return self.op.Mul(rows, self.op.Sigmoid(gate))

    def add_feed_forward(self, rows: Value, name: str) -> Value:
        rows = self.add_dense(rows, f"{name}.linear1")
        return self.op.Mul(self.add_dense(self.add_gate(rows, rows), f"{name}.linear2"), 0.5)

    def add_self_attention(self, rows: Value, name: str) -> Value:
        head_count = self.encoder_config["num_attention_heads"]
        head_size = self.encoder_config["hidden_size"] // head_count
        queries, keys, values = (
            self.split_heads(
                self.add_dense(rows, f"{name}.{part}_proj"), head_count, transposed=part == "k"
            )
            for part in "qkv"
        )
        content_queries, position_queries = (
            self.op.Add(queries, self.weights[f"{name}.bias_{part}"][:, None]) for part in "uv"
        )
        position_keys = self.add_dense("positions", f"{name}.relative_k_proj")
        scores = self.op.FusedMatMul(
            position_queries,
            self.split_heads(position_keys, head_count, transposed=True),
            alpha=head_size**-0.5,
            domain=CONTRIB_DOMAIN,
        )
        bias = self.add_relative_shift(scores, head_count)
        context, _ = self.add_attention(content_queries, keys, values, head_size, bias)
        return self.add_dense(context, f"{name}.o_proj")

    def add_relative_shift(self, scores: Value, head_count: int) -> Value:
        """Reduce (head, T, 2T) `scores` so that `output[h, i, j] = scores[h, i, T - 1 - i + j]`."""
        frame_count = self.op.Shape(scores, start=1, end=2)
        flat = self.op.Slice(
            self.op.Flatten(scores),
            self.op.Sub(frame_count, 1),
            [-1],
            [1],
        )
        shape = self.op.Concat([head_count], frame_count, [-1], axis=0)
        return self.op.Slice(self.op.Reshape(flat, shape), [0], frame_count, [2])

    def add_convolution(self, rows: Value, name: str) -> Value:
        rows = self.add_dense(rows, f"{name}.pointwise_conv1")
        rows = self.add_gate(*self.split_evenly(rows, 2))
        # Batch normalisation is folded into the depthwise kernel and its bias.
        gain, shift = self.get_parameters(f"{name}.norm")
        scale = gain / np.sqrt(self.weights[f"{name}.norm.running_var"] + BATCH_NORM_EPSILON)
        bias = self.weights.get(f"{name}.depthwise_conv.bias", np.zeros_like(shift))
        bias = (bias - self.weights[f"{name}.norm.running_mean"]) * scale + shift
        taps = self.weights[f"{name}.depthwise_conv.weight"][:, 0].T * scale
        # A sum of shifted products keeps the (frame, channel) layout, which `Conv` would not.
        padded = self.op.Pad(rows, [len(taps) // 2, 0, len(taps) // 2 + 1, 0])
        rows = self.add_constant(bias)
        for offset, tap in enumerate(taps):
            shifted = self.op.Slice(padded, [offset], [offset - len(taps)], [0])
            rows = self.op.Add(rows, self.op.Mul(shifted, tap))
        return self.add_dense(self.add_gate(rows, rows), f"{name}.pointwise_conv2")
