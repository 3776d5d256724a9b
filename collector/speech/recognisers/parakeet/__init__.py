"""Parakeet TDT: a FastConformer encoder with a token-and-duration transducer, in int8 ONNX."""

# A checkpoint does not declare its languages, so only these models can be checked.
SUPPORTED_LANGUAGES = {
    "nvidia/parakeet-tdt-0.6b-v3": (
        "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
    ),
}
