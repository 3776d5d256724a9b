"""ONNX Runtime inference sessions."""

from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime


def open_session(path: Path) -> Any:
    """Open the model at `path` for inference on the calling thread; threads share its weights."""
    _register_shared_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Every clip has its own length, so cached memory patterns would only accumulate.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@cache
def _register_shared_arena() -> None:
    """Register one memory arena: per-session arenas would each retain their peak size."""
    allocator_type = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", allocator_type, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))
