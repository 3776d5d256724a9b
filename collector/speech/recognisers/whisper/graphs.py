"""Conversion of a faster-whisper model to three ONNX graphs, for features CTranslate2 lacks.

The encoder accepts any subset of frames with a weight for each, so that a few represent all the
padding. The decoder accepts many tokens under any attention mask, and returns all probabilities.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from collector.speech.audio.decoding import Samples
from collector.speech.recognisers.graph import GraphBuilder, Value

HEAD_SIZE = 64

type Heads = list[list[int]] | None  # [layer index, head index] pairs


def build_graphs(directory: Path, weights: Mapping[str, Samples], alignment_heads: Heads) -> None:
    WhisperBuilder(directory / "encoder.onnx", weights).build_encoder()
    WhisperBuilder(directory / "memory.onnx", weights).build_memory()
    WhisperBuilder(directory / "decoder.onnx", weights).build_decoder(alignment_heads)
    shape = {
        "mel_bin_count": weights["encoder.conv1.weight"].shape[1],
        "vocabulary_size": len(weights["decoder.embeddings.weight"]),
    }
    (directory / "shape.json").write_text(json.dumps(shape), encoding="utf-8")


class WhisperBuilder(GraphBuilder):
    def __init__(self, path: Path, weights: Mapping[str, Samples]) -> None:
        super().__init__(path, weights)
        self.head_count = len(weights["encoder.layer_norm.bias"]) // HEAD_SIZE

    def build_encoder(self) -> None:
        """Build the encoder. A frame has three `taps` (rows of `mel`) and a log weight `bias`."""
        op, bias = self.op, self.add_input("bias")
        rows = op.Unsqueeze(op.Transpose(self.add_input("mel")), [0])
        rows = op.Conv(rows, *self.get_parameters("encoder.conv1"), pads=[1, 1])
        rows = op.Gelu(op.Transpose(op.Squeeze(rows, [0])))
        rows = op.Flatten(op.Gather(op.Pad(rows, [1, 0, 0, 0]), self.add_input("taps", np.int64)))
        kernel, kernel_bias = self.get_parameters("encoder.conv2")
        kernel = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
        rows = self.add_positions(op.Gelu(self.add_linear(rows, kernel, kernel_bias)), "encoder")
        for layer in self.list_layers("encoder"):
            projections = self.add_projections(rows, layer)
            context = self.add_per_head_attention(projections, self.head_count, HEAD_SIZE, bias)
            rows = op.Add(rows, self.add_dense(context, f"{layer}.self_attention.linear_1"))
            rows = self.add_feed_forward(rows, layer)
        self.save([self.add_norm(rows, "encoder.layer_norm")])

    def build_memory(self) -> None:
        """Build the graph from encoder `states` to each layer's cross-attention keys and values."""
        states, outputs = self.add_input("states"), []
        for layer in self.list_layers("decoder"):
            fused = self.add_dense(states, f"{layer}.attention.linear_1")
            keys, values = self.split_evenly(fused, 2)
            outputs.append(self.split_heads(keys, self.head_count, transposed=True))
            outputs.append(self.split_heads(values, self.head_count))
        self.save(outputs)

    def build_decoder(self, alignment_heads: Heads) -> None:
        """Build the decoder, which outputs log-probabilities, attention and new cache rows."""
        op, layers = self.op, self.list_layers("decoder")
        alignment_heads = alignment_heads or [
            [index, head]
            for index in range(len(layers) // 2, len(layers))
            for head in range(self.head_count)
        ]
        embeddings = self.weights["decoder.embeddings.weight"].astype(np.float16)
        rows = op.Gather(embeddings, self.add_input("tokens", np.int64))
        rows = self.add_positions(op.Cast(rows, to=1), "decoder")
        mask, bias, past = map(self.add_input, ("mask", "bias", "past"))
        cache_rows, attention = [], []
        for index, layer in enumerate(layers):
            queries, *new_rows = self.add_projections(rows, layer)
            cache_rows += [op.Unsqueeze(part, [0]) for part in new_rows]
            keys, values = (
                op.Concat(op.Gather(past, 2 * index + offset), part, axis=0)
                for offset, part in enumerate(new_rows)
            )
            queries, values = (self.split_heads(x, self.head_count) for x in (queries, values))
            keys = self.split_heads(keys, self.head_count, transposed=True)
            context, _ = self.add_attention(queries, keys, values, HEAD_SIZE, mask)
            rows = op.Add(rows, self.add_dense(context, f"{layer}.self_attention.linear_1"))

            name = f"{layer}.attention"
            queries = self.add_dense(self.add_norm(rows, f"{name}.layer_norm"), f"{name}.linear_0")
            queries = self.split_heads(queries, self.head_count)
            keys, values = (self.add_input(f"memory{2 * index + offset}") for offset in (0, 1))
            context, weights = self.add_attention(queries, keys, values, HEAD_SIZE, bias)
            if heads := [head for head_layer, head in alignment_heads if head_layer == index]:
                attention.append(op.Gather(weights, heads))
            rows = op.Add(rows, self.add_dense(context, f"{name}.linear_2"))
            rows = self.add_feed_forward(rows, layer)
        rows = self.add_norm(rows, "decoder.layer_norm")
        logits = self.add_linear(rows, self.weights["decoder.projection.weight"])
        mean_attention = op.ReduceMean(op.Concat(*attention, axis=0), [0], keepdims=0)
        self.save([op.LogSoftmax(logits), mean_attention, op.Concat(*cache_rows, axis=0)])

    def list_layers(self, stack: str) -> list[str]:
        names = (name for name in self.weights if name.startswith(stack))
        layer_count = sum(name.endswith("ffn.linear_0.weight") for name in names)
        return [f"{stack}.layer_{index}" for index in range(layer_count)]

    def add_positions(self, rows: Value, stack: str) -> Value:
        table = self.weights[f"{stack}.position_encodings.encodings"]
        return self.op.Add(rows, self.op.Gather(table, self.add_input("positions", np.int64)))

    def add_projections(self, rows: Value, layer: str) -> list[Value]:
        """Return the queries, keys and values of the self-attention in `layer`."""
        rows = self.add_norm(rows, f"{layer}.self_attention.layer_norm")
        return self.split_evenly(self.add_dense(rows, f"{layer}.self_attention.linear_0"), 3)

    def add_feed_forward(self, rows: Value, layer: str) -> Value:
        name = f"{layer}.ffn"
        hidden = self.add_dense(self.add_norm(rows, f"{name}.layer_norm"), f"{name}.linear_0")
        return self.op.Add(rows, self.add_dense(self.op.Gelu(hidden), f"{name}.linear_1"))
