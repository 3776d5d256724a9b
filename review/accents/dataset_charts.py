"""Vowel charts of a release on disk, or of any dataset with a region column."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from collector.errors import InputError
from collector.parallel import map_in_processes
from collector.reports import document as page
from collector.reports.markup import Html, join_html, render_tag
from collector.reports.quantities import format_count
from collector.speech.phonetics.utterances import UtteranceAnalyser
from collector.speech.phonetics.vowels import MIN_VOWEL_COUNT, Vowel, compute_speaker_scale
from collector.tables.datasets import Dataset
from collector.tables.writing import write_csv
from review.accents.areas import (
    COLUMNS,
    AreaChart,
    SpeakerVowel,
    build_area_charts,
    expand_words,
    get_area,
    group_by_area,
)
from review.accents.clips import ClipInput, Reason, load_measurer
from review.accents.plots import VowelStatistics, select_chart_words
from review.accents.sidecars import find_sidecar_files

MAX_REASONS = 30


@dataclass
class DatasetVowels:
    """The vowels of each (area, speaker), and the reasons for skipped clips."""

    vowels: defaultdict[tuple[str, str], list[Vowel]] = field(
        default_factory=lambda: defaultdict(list)
    )
    clips: int = 0
    reasons: Counter[Reason] = field(default_factory=Counter)


def measure_dataset(
    dataset: Dataset,
    phonetician: UtteranceAnalyser,
    textgrids: Path | None,
    log: Callable[[str], None],
) -> DatasetVowels:
    """Measure the clean clips of `dataset`; alignment requires an exact reference."""
    measurer = load_measurer(phonetician, has_textgrids=textgrids is not None)
    files = (
        f"{recording.id}.wav" for recording in dataset.iterate_recordings(lambda problem: None)
    )
    grids = find_sidecar_files(textgrids, files, ".TextGrid")
    owners: list[tuple[str, str]] = []

    def iterate_inputs() -> Iterator[ClipInput]:
        for recording in dataset.iterate_recordings(log):
            if recording.configuration == "clean":
                region = (
                    recording.region if dataset.about else recording.region or recording.dialect
                )
                owners.append((get_area(region, dataset.about), recording.speaker or recording.id))
                yield ClipInput(recording.audio, recording.text, grids.get(f"{recording.id}.wav"))

    measurements = DatasetVowels()
    clip_count = dataset.count_rows()
    results = map_in_processes(measurer, iterate_inputs(), clip_count)
    for index, result in enumerate(tqdm(results, "Measuring", clip_count, disable=None)):
        if isinstance(result.reading, Reason):
            measurements.reasons[result.reading] += 1
        else:
            measurements.vowels[owners[index]] += result.reading.reliable_vowels
            measurements.clips += 1
    return measurements


def write_charts(
    output_directory: Path, name: str, measurements: DatasetVowels, words: Sequence[str]
) -> list[AreaChart]:
    means, speakers_by_word, uses = [], defaultdict(set), defaultdict(list)
    for (area, speaker), vowels in measurements.vowels.items():
        if scale := compute_speaker_scale(vowels):
            by_name = defaultdict(list)
            for vowel in vowels:
                by_name[vowel.name].append((vowel.f1, vowel.f2, *scale.normalise_vowel(vowel)))
                speakers_by_word[vowel.name].add((area, speaker))
                uses[vowel.name].append(vowel)
            means += [
                SpeakerVowel(area, n, *np.mean(v, axis=0).tolist()) for n, v in by_name.items()
            ]
    if not means:
        most_common = [
            f" Most often, {reason}." for reason, _ in measurements.reasons.most_common(1)
        ]
        raise InputError(f"No speaker has {MIN_VOWEL_COUNT} measured vowels.{''.join(most_common)}")

    words = expand_words(words, speakers_by_word)
    missing_words = [word for word in words if word not in speakers_by_word]
    words = [word for word in words if word in speakers_by_word] or select_chart_words(
        VowelStatistics(
            name, vs[0].label, len(speakers_by_word[name]), sum(v.duration for v in vs) / len(vs)
        )
        for name, vs in uses.items()
    )
    speaker_counts = Counter(
        area for area, _ in set().union(*(speakers_by_word[word] for word in words))
    )
    summary = group_by_area(means)
    charts = build_area_charts(summary, words, speaker_counts)
    write_csv(output_directory / "vowels.csv", COLUMNS, (vowel.format_row() for vowel in summary))
    speaker_count = len(set().union(*speakers_by_word.values()))
    report = page.render_document(
        f"Vowels of {name} by dialect area",
        page.render_statistics(
            [
                ("Clips measured", f"{measurements.clips:,}"),
                ("Clips left out", f"{measurements.reasons.total():,}"),
                ("Speakers", f"{speaker_count:,}"),
                ("Speakers with too few vowels", f"{len(measurements.vowels) - speaker_count:,}"),
            ]
        ),
        page.render_notice(f"Nobody was measured saying: {', '.join(missing_words)}.")
        if missing_words
        else None,
        render_tag("div", map(_render_chart, charts), class_="gallery"),
        _render_reasons(measurements) if measurements.reasons else None,
        lead="Each point is one vowel of one word, normalised for each speaker and then averaged. "
        "A number tells which of a word's vowels it is. vowels.csv has every word and area.",
    )
    (output_directory / "report.html").write_text(report, encoding="utf-8")
    return charts


def _render_chart(chart: AreaChart) -> Html:
    speakers = f": {format_count(chart.speakers, 'speaker')}. By word: "
    counts = ", ".join(f"{vowel.name} ({vowel.speakers:,})" for vowel in chart.vowels)
    note = f". {chart.note}" if chart.note else None
    return page.render_figure(
        chart.svg, join_html(render_tag("strong", chart.area), speakers, counts, note)
    )


def _render_reasons(measurements: DatasetVowels) -> Html:
    most_common = measurements.reasons.most_common(MAX_REASONS)
    rows = (
        [render_tag("code", reason.code), reason.detail, count] for reason, count in most_common
    )
    table = page.render_table(
        ["Reason", "Detail", "Clips"], rows, caption="The commonest reasons", text_columns=(0, 1)
    )
    return page.render_section("Clips left out", table)
