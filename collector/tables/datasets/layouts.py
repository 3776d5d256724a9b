"""Detection of a dataset's tables, configurations and language."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import yaml

from collector.tables.datasets.files import (
    JSON_SUFFIXES,
    DatasetError,
    is_common_voice_table,
    read_rows,
)
from collector.tables.datasets.rows import Table, get_audio_name, get_row_id
from collector.tables.datasets.splits import infer_split, normalise_split

Layout = Literal["parquet", "audiofolder", "commonvoice", "nemo"]

ABOUT_FILE = "release.json"
COMMON_VOICE_SPLITS = ("test", "dev", "train")
MANIFEST_NAME = re.compile(r"manifest\.(csv|tsv|xlsx)", re.IGNORECASE)
RAW_NAME = re.compile(r"(?:^|[-_/.])raw(?:$|[-_/.])")
LANGUAGE_NAME = re.compile(r"(?:^|/)([a-z]{2,3})(?:-[A-Za-z]{2,4})?-(?:clean|raw)(?:$|[-/.])")


def find_tables(root: Path) -> tuple[Layout, list[Table]]:
    if validated := _find_files(root, "validated.tsv"):
        return "commonvoice", _find_common_voice_tables(root, validated)
    if metadata := _find_files(root, "metadata.jsonl") or _find_files(root, "metadata.csv"):
        return "audiofolder", classify_tables(root, metadata)
    if shards := _find_files(root, "*.parquet"):
        return "parquet", classify_tables(root, shards)
    splits = [root / f"{name}.tsv" for name in COMMON_VOICE_SPLITS]
    if splits := list(filter(is_common_voice_table, splits)):
        return "commonvoice", classify_tables(root, splits)
    files = sorted(path for path in root.glob("[!.]*") if path.is_file())
    json_files = [path for path in files if path.suffix.lower() in JSON_SUFFIXES]
    if manifests := list(filter(_is_json_manifest, json_files)) or sorted(root.glob("*.jsonl")):
        return "nemo", classify_tables(root, manifests)
    if manifests := [path for path in files if MANIFEST_NAME.fullmatch(path.name)]:
        return classify_file(manifests[0])
    raise DatasetError(
        f"{root} holds no dataset: found no parquet files, validated.tsv, metadata.csv, JSON "
        "manifest or manifest.csv. Give the path of the table that lists the recordings.",
        code="no_dataset",
    )


def classify_file(path: Path) -> tuple[Layout, list[Table]]:
    """Return the layout and the table of a dataset that is given as the single file `path`."""
    tables = classify_tables(path.parent, [path])
    if is_common_voice_table(path):
        return "commonvoice", tables
    if path.suffix.lower() in JSON_SUFFIXES:
        return "nemo", tables
    return "parquet" if path.suffix.lower() == ".parquet" else "audiofolder", tables


def _is_json_manifest(path: Path) -> bool:
    """Return whether the first row of `path` has an audio path and no prediction field."""
    try:
        _, row = next(read_rows(path, path.name, with_audio=False), (0, {}))
    except DatasetError:
        return False
    return bool(get_audio_name(row)) and row.keys().isdisjoint(("pred_text", "prediction"))


def _find_files(root: Path, pattern: str) -> list[Path]:
    """Glob `pattern` under `root` to a depth of three directories, skipping hidden paths."""
    matches = (path for depth in range(4) for path in root.glob("*/" * depth + pattern))
    return sorted(path for path in matches if "/." not in "/" + path.relative_to(root).as_posix())


def _find_common_voice_tables(root: Path, validated: list[Path]) -> list[Table]:
    if len(validated) > 1:
        names = ", ".join(path.parent.name for path in validated)
        raise DatasetError(
            f"{root} contains multiple languages ({names}). Specify one language's directory."
        )
    directory = validated[0].parent
    split_by_id = {
        get_row_id(row): normalise_split(name)
        for name in COMMON_VOICE_SPLITS
        if (path := directory / f"{name}.tsv").is_file() and path.stat().st_size
        for _, row in read_rows(path, path.name, with_audio=False)
    }
    tables = [Table(validated[0], directory / "clips", "clean", split_by_id=split_by_id)]
    # Mozilla's other.tsv has unvalidated clips; a release's has its raw clips.
    if (directory.parent / ABOUT_FILE).is_file() and (directory / "other.tsv").is_file():
        tables.append(Table(directory / "other.tsv", directory / "clips", "raw"))
    return tables


def classify_tables(root: Path, paths: list[Path]) -> list[Table]:
    """Classify `paths` as clean or raw by the card's configurations, or else by file name."""
    configurations = _read_card_configurations(root)
    card_splits = {
        path: split for files in configurations.values() for path, split in files.items()
    }
    named = {
        name: files.keys() & paths for name, files in configurations.items() if files.keys() & paths
    }
    clean = [name for name in named if not RAW_NAME.search(name)]
    if len(clean) > 1:
        raise DatasetError(
            f"{root} contains multiple configurations ({', '.join(clean)}). "
            "Specify one configuration's directory."
        )
    if named:
        clean_paths = named[clean[0]] if clean else set()
        paths = sorted(set().union(*named.values()))
    else:
        clean_paths = {
            path for path in paths if not RAW_NAME.search(_get_qualified_name(root, path))
        }
    return [
        Table(
            path,
            path.parent,
            "clean" if path in clean_paths else "raw",
            card_splits.get(path) or infer_split(root.resolve(), path.relative_to(root)),
        )
        for path in paths
    ]


def _get_qualified_name(root: Path, path: Path) -> str:
    """Return `path` relative to `root`, including a root name such as "sv-raw"."""
    name = path.relative_to(root).as_posix()
    directory = root.resolve().name
    return f"{directory}/{name}" if LANGUAGE_NAME.search(directory) and "/" not in name else name


def _read_card_configurations(root: Path) -> dict[str, dict[Path, str]]:
    """Parse the dataset card in `root` into {configuration: {file: declared split or ""}}."""
    card = root / "README.md"
    text = card.read_text(encoding="utf-8-sig", errors="replace") if card.is_file() else ""
    header = re.match(r"---\s*\n(.*?)\n---", text, re.DOTALL)
    if not header:
        return {}
    try:
        return {
            str(entry["config_name"]): {
                path: split
                for pattern, split in _list_patterns(entry.get("data_files"))
                for path in root.glob(pattern)
            }
            for entry in (yaml.safe_load(header[1]) or {}).get("configs", [])
        }
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise DatasetError(f"The header of {card} has unreadable configurations.") from error


def _list_patterns(data_files: Any, split: str = "") -> list[tuple[str, str]]:
    if isinstance(data_files, dict):
        return _list_patterns(data_files["path"], normalise_split(str(data_files.get("split", ""))))
    if isinstance(data_files, list):
        return [pattern for entry in data_files for pattern in _list_patterns(entry, split)]
    # pathlib's trailing ** matches only directories, where the Hub's matches files.
    return [(re.sub(r"\*\*$", "**/*", data_files).lstrip("/"), split)] if data_files else []


def read_about(root: Path) -> dict[str, Any]:
    if not (root / ABOUT_FILE).is_file():
        return {}
    try:
        return dict(json.loads((root / ABOUT_FILE).read_bytes()))
    except (ValueError, TypeError) as error:
        raise DatasetError(f"{root / ABOUT_FILE} is not a JSON object.") from error


def detect_language(root: Path, layout: Layout, tables: list[Table]) -> str:
    if layout == "commonvoice":
        _, row = next(read_rows(tables[0].path, tables[0].path.name, with_audio=False), (0, {}))
        return str(row.get("locale") or "").partition("-")[0]
    names = [
        *_read_card_configurations(root),
        *(_get_qualified_name(root, table.path) for table in tables),
    ]
    return next((matches[1] for name in names if (matches := LANGUAGE_NAME.search(name))), "")
