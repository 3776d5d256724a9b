"""Ordered parallel maps with bounded memory. Does not import Django."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from os import process_cpu_count
from typing import Any

BUFFERED_TASKS_PER_WORKER = 8  # enough that one long clip leaves no core idle
MAX_PROCESSES = 8
MIN_CHUNKS_PER_PROCESS = 8  # starting a process costs about as much as this many chunks

_process_function: Callable[[Any], Any]


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int | None = None
) -> Iterator[Result]:
    """Map a GIL-releasing `function` over `items` in `thread_count` threads (default: per core)."""
    thread_count = thread_count or process_cpu_count() or 1
    with ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(function, items, buffersize=BUFFERED_TASKS_PER_WORKER * thread_count)


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], item_count: int, chunk_size: int = 1
) -> Iterator[Result]:
    """Map a GIL-bound `function` over `items` in a process pool, pickling it once per process."""
    useful_count = item_count // chunk_size // MIN_CHUNKS_PER_PROCESS
    process_count = min(process_cpu_count() or 1, MAX_PROCESSES, useful_count)
    if process_count < 2:
        yield from map(function, items)
        return
    # Not forked, because the parent may have a model's threads.
    context = get_context("spawn")
    with ProcessPoolExecutor(process_count, context, _set_function, (function,)) as pool:
        buffer_size = BUFFERED_TASKS_PER_WORKER * process_count
        yield from pool.map(_call_function, items, chunksize=chunk_size, buffersize=buffer_size)


def _set_function(function: Callable[[Any], Any]) -> None:
    global _process_function
    _process_function = function


def _call_function(item: Any) -> Any:
    return _process_function(item)
