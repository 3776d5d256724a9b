"""Match recordings to their sidecar files (TextGrids, posteriors) in another directory."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from collector.errors import InputError


def find_sidecar_files(
    directory: Path | None, files: Iterable[str], suffix: str
) -> dict[str, Path]:
    """Map each of `files` to its sidecar with `suffix` under `directory`, if it has one."""
    if directory is None:
        return {}
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory.")
    paths_by_stem = {
        path.relative_to(directory).with_suffix("").as_posix(): path
        for path in directory.rglob("*")
        if path.suffix.lower() == suffix.lower()
    }
    if not paths_by_stem:
        raise InputError(f"{directory} contains no {suffix} files.")
    matches = {
        file: next((paths_by_stem[name] for name in names if name in paths_by_stem), None)
        for file, names in get_sidecar_stems(files).items()
    }
    return {file: path for file, path in matches.items() if path}


def get_sidecar_stems(files: Iterable[str]) -> dict[str, list[str]]:
    """Return each file's candidate sidecar paths without a suffix, longest first.

    A candidate that matches two recordings is dropped.
    """
    candidates = {}
    for file in files:
        parts = file.replace("\\", "/").replace(":", "").replace("..", "__").split("/")
        path = PurePosixPath(*filter(None, parts))
        tails = ["/".join((*path.parts[index:-1], path.stem)) for index in range(len(path.parts))]
        candidates[file] = list(dict.fromkeys([*tails, str(path)]))
    counts = Counter(name for names in candidates.values() for name in names)
    return {
        file: [name for name in names if counts[name] == 1] or names[-1:]
        for file, names in candidates.items()
    }
