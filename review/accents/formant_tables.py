"""Write a manifest's vowels as a table, and its alignments as TextGrids."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from collector.parallel import map_in_processes
from collector.speech.phonetics.textgrids import serialise_textgrid
from collector.speech.phonetics.utterances import UtteranceAnalyser
from collector.speech.phonetics.vowels import Vowel, compute_speaker_scale
from collector.tables.errors import Problem
from collector.tables.manifests import Entry
from collector.tables.writing import write_csv
from review.accents.clips import ClipInput, Reason, load_measurer
from review.accents.sidecars import find_sidecar_files, get_sidecar_stems

COLUMNS = ("file", "vowel", "time", "f1", "f2")
DETAILS = (
    "speaker",
    "word",
    "word_index",
    "position",
    "duration",
    "ceiling",
    "sure",
    "f1_z",
    "f2_z",
)


@dataclass
class ManifestMeasurements:
    measured: list[tuple[Entry, list[Vowel]]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unvoiced_count: int = 0
    input_textgrid_count: int = 0
    # Existing TextGrids that differ are not overwritten: they may have been corrected.
    differing_textgrid_count: int = 0


def measure_manifest(
    entries: Sequence[Entry],
    phonetician: UtteranceAnalyser,
    *,
    read_from: Path | None,
    write_to: Path,
) -> ManifestMeasurements:
    names = get_sidecar_stems(entry.name for entry in entries)
    textgrids = find_sidecar_files(read_from, names, ".TextGrid")
    measurer = load_measurer(phonetician, has_textgrids=read_from is not None)
    sources = (ClipInput(entry.audio, entry.text, textgrids.get(entry.name)) for entry in entries)
    results = map_in_processes(measurer, sources, len(entries))
    progress = tqdm(results, "Measuring vowels", len(entries), disable=None, leave=False)
    outcome = ManifestMeasurements()
    for entry, result in zip(entries, progress, strict=True):
        if isinstance(result.reading, Reason):
            outcome.problems.append(Problem(entry.line, f"{entry.name}: {result.reading}"))
            continue
        outcome.measured.append((entry, result.reading.vowels))
        outcome.unvoiced_count += result.reading.unvoiced_count
        if entry.name in textgrids:
            outcome.input_textgrid_count += 1
            continue
        path = write_to / f"{names[entry.name][0]}.TextGrid"
        content = serialise_textgrid(result.reading.words, result.duration)
        if path.exists():
            outcome.differing_textgrid_count += path.read_bytes() != content
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return outcome


def write_formants(path: Path, outcome: ManifestMeasurements, *, details: bool) -> None:
    by_speaker: defaultdict[str | Path, list[Vowel]] = defaultdict(list)
    for entry, vowels in outcome.measured:
        by_speaker[entry.speaker or entry.path] += [v for v in vowels if v.is_reliable]
    scales = {speaker: compute_speaker_scale(vowels) for speaker, vowels in by_speaker.items()}

    def format_row(entry: Entry, v: Vowel) -> list[object]:
        cells: list[object] = [entry.name, v.label, f"{v.time:.3f}", f"{v.f1:.1f}", f"{v.f2:.1f}"]
        if details:
            scale = scales[entry.speaker or entry.path]
            cells += [entry.speaker, v.word, v.word_index, v.position, f"{v.duration:.3f}"]
            cells += [round(v.ceiling), "yes" if v.is_reliable else "no"]
            cells += [f"{z:.3f}" for z in scale.normalise_vowel(v)] if scale else [None, None]
        return cells

    rows = (format_row(entry, vowel) for entry, vowels in outcome.measured for vowel in vowels)
    write_csv(path, COLUMNS + DETAILS if details else COLUMNS, rows)
