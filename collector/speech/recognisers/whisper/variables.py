"""A reader for CTranslate2's `model.bin` format."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes
import numpy as np

from collector.speech.audio.decoding import Samples

# Indexed by CTranslate2's data type id.
DTYPES = (np.float32, np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16)


class ModelVariables(Mapping[str, Samples]):
    """Dequantised float32 tensors, with keys in PyTorch's style: `encoder.layer_norm.weight`."""

    def __init__(self, path: Path) -> None:
        self._tensors: dict[str, Any] = {}
        content = np.memmap(path, np.uint8, "r")
        with path.open("rb") as file:
            _read_integer(file, "I"), _read_name(file), _read_integer(file, "I")
            for _ in range(_read_integer(file, "I")):
                name = _read_name(file)
                shape = [_read_integer(file, "I") for _ in range(_read_integer(file, "B"))]
                dtype, size = DTYPES[_read_integer(file, "B")], _read_integer(file, "I")
                self._tensors[name] = content[file.tell() :][:size].view(dtype).reshape(shape)
                file.seek(size, 1)
            for _ in range(_read_integer(file, "I")):
                alias, name = _read_name(file), _read_name(file)
                self._tensors[alias] = self._tensors[name]
                self._tensors.setdefault(f"{alias}_scale", self._tensors.get(f"{name}_scale"))

    def __getitem__(self, name: str) -> Samples:
        tensor = np.array(self._tensors[name], np.float32)
        if (scale := self._tensors.get(f"{name}_scale")) is not None:
            tensor /= np.asarray(scale, np.float32).reshape(-1, *[1] * (tensor.ndim - 1))
        return tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)


def _read_integer(file: BinaryIO, format_code: str) -> int:
    return int(struct.unpack(format_code, file.read(struct.calcsize(format_code)))[0])


def _read_name(file: BinaryIO) -> str:
    return convert_name(file.read(_read_integer(file, "H"))[:-1].decode())


def convert_name(name: str) -> str:
    """Convert a CTranslate2 variable's `name` to PyTorch's style."""
    return name.replace("/gamma", "/weight").replace("/beta", "/bias").replace("/", ".")
