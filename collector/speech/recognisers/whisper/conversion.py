"""Conversion of a Whisper checkpoint to a faster-whisper directory, without PyTorch."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from tokenizers import Tokenizer

from collector.speech.recognisers.checkpoints import Checkpoint, Weights
from collector.speech.recognisers.whisper import graphs
from collector.speech.recognisers.whisper.variables import ModelVariables, convert_name

# Many fine-tuned checkpoints lack tokenizer.json. The vocabulary size identifies the original.
TOKENIZER_SOURCES = {
    51864: "openai/whisper-tiny.en",
    51865: "openai/whisper-tiny",
    51866: "openai/whisper-large-v3",
}


def convert_checkpoint(
    checkpoint: Checkpoint, config: dict[str, Any], output_directory: Path
) -> None:
    if features := checkpoint.find_file("preprocessor_config.json"):
        shutil.copyfile(features, output_directory / features.name)
    if "model_type" in config:
        _convert_safetensors(checkpoint, config, output_directory)
    else:
        suffix = "json" if checkpoint.find_file("vocabulary.json") else "txt"
        for filename in (f"vocabulary.{suffix}", "config.json", "model.bin"):
            shutil.copyfile(checkpoint.require_file(filename), output_directory / filename)
        weights = ModelVariables(output_directory / "model.bin")
        _copy_tokenizer(checkpoint, len(weights["decoder.embeddings.weight"]), output_directory)
        graphs.build_graphs(output_directory, weights, config.get("alignment_heads"))


def _copy_tokenizer(checkpoint: Checkpoint, vocabulary_size: int, output_directory: Path) -> Path:
    if not checkpoint.find_file("tokenizer.json") and vocabulary_size in TOKENIZER_SOURCES:
        checkpoint = Checkpoint(TOKENIZER_SOURCES[vocabulary_size], checkpoint.progress)
    path = checkpoint.require_file("tokenizer.json")
    return Path(shutil.copyfile(path, output_directory / "tokenizer.json"))


def _convert_safetensors(
    checkpoint: Checkpoint, config: dict[str, Any], output_directory: Path
) -> None:
    weights = checkpoint.open_weights()
    layer_count, head_count = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(
        config["encoder_layers"], config["encoder_attention_heads"], layer_count, head_count
    )
    _populate_spec(spec, weights)

    tokenizer = Tokenizer.from_file(
        str(_copy_tokenizer(checkpoint, config["vocab_size"], output_directory))
    )
    tokens = [tokenizer.id_to_token(index) for index in range(tokenizer.get_vocab_size())]
    tokens += [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)

    generation = config | checkpoint.read_json("generation_config.json")
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = list(
        range(tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>"))
    )
    spec.config.alignment_heads = generation.get("alignment_heads") or [
        (layer, head)
        for layer in range(layer_count // 2, layer_count)
        for head in range(head_count)
    ]
    # The graphs use the original weights, since quantising twice would add the two errors.
    variables = {convert_name(name): value for name, value in spec.variables().items()}
    graphs.build_graphs(output_directory, variables, spec.config.alignment_heads)
    del variables
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(output_directory))


def _populate_spec(spec: Any, weights: Weights) -> None:
    def set_norm(target: Any, name: str) -> None:
        target.gamma, target.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def set_linear(target: Any, *names: str) -> None:
        parts = [weights[f"{name}.weight"] for name in names]
        biases = [
            weights.get(f"{name}.bias", np.zeros(len(part), np.float32))
            for name, part in zip(names, parts, strict=True)
        ]
        target.weight, target.bias = np.concatenate(parts), np.concatenate(biases)

    def set_attention(target: Any, name: str, *fused: str) -> None:
        set_norm(target.layer_norm, f"{name}_layer_norm")
        for layer, parts in zip(target.linear, fused, strict=True):
            set_linear(layer, *(f"{name}.{part}_proj" for part in parts.split()))

    for stack, prefix in ((spec.encoder, "model.encoder"), (spec.decoder, "model.decoder")):
        stack.position_encodings.encodings = weights[f"{prefix}.embed_positions.weight"]
        set_norm(stack.layer_norm, f"{prefix}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{prefix}.layers.{index}"
            set_attention(layer.self_attention, f"{name}.self_attn", "q k v", "out")
            if stack is spec.decoder:
                set_attention(layer.attention, f"{name}.encoder_attn", "q", "k v", "out")
            set_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            set_linear(layer.ffn.linear_0, f"{name}.fc1")
            set_linear(layer.ffn.linear_1, f"{name}.fc2")
    set_linear(spec.encoder.conv1, "model.encoder.conv1")
    set_linear(spec.encoder.conv2, "model.encoder.conv2")
    spec.decoder.embeddings.weight = embeddings = weights["model.decoder.embed_tokens.weight"]
    spec.decoder.projection.weight = weights.get("proj_out.weight", embeddings)
