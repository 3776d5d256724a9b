"""The alignment options that all accent commands share."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collector.errors import InputError
from collector.speech.phonetics.dictionary import Pronunciations, parse_pronunciations
from collector.tables.encodings import decode_text
from collector.tables.reading import MAX_BYTES

if TYPE_CHECKING:
    from collector.speech.phonetics.utterances import UtteranceAnalyser


def add_alignment_options(parser: ArgumentParser, *, language: str = "en") -> None:
    parser.add_argument(
        "--language", default=language, help=f"its code (default: {language or 'the release’s'})"
    )
    parser.add_argument(
        "--pronunciations", type=Path, metavar="FILE", help="lines of a word and its phones"
    )
    parser.add_argument(
        "--textgrids",
        type=Path,
        metavar="DIR",
        help="take alignments from here: corrected ones, or Montreal Forced Aligner's",
    )
    parser.add_argument(
        "--align-with",
        default="",
        metavar="MODEL",
        help="a phoneme CTC model (default: none for English, else a multilingual one)",
    )


def build_phonetician(options: dict[str, Any], language: str = "") -> UtteranceAnalyser:
    from collector.speech.phonetics.utterances import UtteranceAnalyser

    added = _read_pronunciations(options["pronunciations"]) if options["pronunciations"] else {}
    return UtteranceAnalyser(options["language"] or language or "en", added, options["align_with"])


def _read_pronunciations(path: Path) -> Pronunciations:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is larger than {MAX_BYTES // 2**20} MB.", "too_large")
    return parse_pronunciations(
        decode_text(path.read_bytes(), path.name)[0].splitlines(), path.name
    )
