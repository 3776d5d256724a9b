"""Assembly of results.json."""

import hashlib
import heapq
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
from babel import Locale

from collector.errors import InputError
from collector.speech.text.normalisation import NORMALISER_VERSION, normalise_text
from review.benchmark.analysis.changes import compare_with_baseline
from review.benchmark.analysis.errors import ErrorMatrix, count_errors
from review.benchmark.analysis.gate import GateOptions
from review.benchmark.analysis.inputs import BenchmarkClip, Corpus, ModelOutput
from review.benchmark.analysis.leaderboard import Subset, build_subsets
from review.benchmark.analysis.regions import MIN_CONTRIBUTORS, analyse_regions
from review.benchmark.analysis.translation import compute_translation_scores
from review.benchmark.names import get_repository

Results = dict[str, Any]

CONFUSION_COUNT = 20
WORST_CLIP_COUNT = 10
MAX_MISSING_FRACTION = 0.1
_EDITS = {"substitutions": "substitute", "deletions": "delete", "insertions": "insert"}


def compute_results(
    corpus: Corpus, outputs: Sequence[ModelOutput], gate: GateOptions | None = None
) -> Results:
    """Score `outputs` on `corpus`, without the clean clips for which a transcript is missing."""
    normalise = cache(normalise_text)
    clips = sorted((clip for clip in corpus.clips if normalise(clip.text)), key=lambda c: c.id)
    empty_reference_count = len(corpus.clips) - len(clips)
    clean_ids = {clip.id for clip in clips if clip.clean}
    missing = {output.name: clean_ids.difference(output.texts) for output in outputs}
    for name, ids in missing.items():
        check_coverage(name, len(ids), len(clean_ids))
    missing_ids = set[str]().union(*missing.values())
    clips = [clip for clip in clips if clip.id not in missing_ids]
    if not any(clip.clean for clip in clips):
        raise InputError(f"{corpus.name} has no clean clip to score.", "no_clips")
    errors = count_errors(clips, outputs, corpus.language)
    sets = build_subsets(clips, outputs, errors)
    clean = sets["clean"]["all"]
    located = [row for row, clip in enumerate(clips) if clip.clean and clip.location]
    sentences = Counter(normalise(clip.text) for clip in clean.clips)
    results: Results = {
        "date": datetime.now(UTC).date().isoformat(),
        "dataset": _describe_dataset(replace(corpus, clips=clips), sets, len(located)),
        "software": {name: metadata.version(name) for name in ("jiwer", "rapidfuzz", "numpy")},
        "normaliser": {
            "version": NORMALISER_VERSION,
            "spellings": [list(group) for group in corpus.language.spellings],
        },
        "caveats": [*corpus.caveats, *_list_caveats(clean, empty_reference_count, missing)],
        "models": {
            outputs[model].name: _describe_model(corpus, sets, errors, model)
            | {"rank": rank, "missing_clips": len(missing[outputs[model].name])}
            for rank, model in enumerate(clean.rank_models(), 1)
        },
        "comparisons": {name: by_tier["all"].compare_models() for name, by_tier in sets.items()},
        "regions": analyse_regions(
            [clips[row] for row in located], errors.compute_wer()[located], corpus
        ),
        "confusions": _list_confusions(errors, sentences),
        "worst_clips": _list_worst_clips(clips, outputs, errors, clean.rank_models()),
    }
    if corpus.against == "standard":
        results["translation"] = compute_translation_scores(clean.clips, outputs, corpus.language)
        for name, scores in results["translation"]["models"].items():
            results["models"][name] |= {key: scores[key]["value"] for key in ("bleu", "chrf")}
    if gate:
        incomplete_names = [name for name, ids in missing.items() if ids]
        clean_corpus = replace(corpus, clips=clean.clips)
        results["gate"] = compare_with_baseline(clean_corpus, outputs, gate, incomplete_names)
    return results


def get_example_ids(results: Results) -> set[str]:
    """Return the ids of the example clips in `results`."""
    candidates = results["gate"]["models"].values() if "gate" in results else ()
    groups = [clips for candidate in candidates for clips in candidate["clips"].values()]
    return {clip["id"] for clips in (results["worst_clips"], *groups) for clip in clips}


def check_coverage(name: str, missing_count: int, clip_count: int) -> None:
    """Raise InputError if `missing_count` exceeds MAX_MISSING_FRACTION of `clip_count`."""
    if missing_count > MAX_MISSING_FRACTION * clip_count:
        raise InputError(
            f"Transcripts by {name} are missing for {missing_count:,} of {clip_count:,} clean "
            f"clips, more than the limit of {MAX_MISSING_FRACTION:.0%}. Another run retries them."
        )


def _describe_dataset(
    corpus: Corpus, sets: dict[str, dict[str, Subset]], located_count: int
) -> Results:
    references = json.dumps([[clip.id, clip.text, clip.clean] for clip in corpus.clips])
    return {
        "name": corpus.name,
        "version": corpus.version,
        "split": corpus.split,
        "against": corpus.against,
        "language": corpus.language.code,
        "language_name": Locale("en").languages.get(corpus.language.code, corpus.language.code),
        "country": corpus.country,
        "licence": corpus.licence,
        "digest": hashlib.sha256(references.encode()).hexdigest(),
        "located_clips": located_count,
        "locations": corpus.locations,
        "sets": {
            name: {tier: subset.get_size() for tier, subset in by_tier.items()}
            for name, by_tier in sets.items()
        },
    }


def _describe_model(
    corpus: Corpus, sets: dict[str, dict[str, Subset]], errors: ErrorMatrix, model: int
) -> Results:
    output = sets["clean"]["all"].outputs[model]
    scores: Results = {
        name: {tier: subset.compute_scores(model) for tier, subset in by_tier.items()}
        for name, by_tier in sets.items()
    }
    repository = get_repository(output.repository or output.name)
    headline = scores["clean"]["all"]
    return {
        **{rate: headline[rate]["value"] for rate in ("wer", "cer", "exact_match")},
        "speed": headline["speed"],
        **{name: errors.edits[model][kind] for name, kind in _EDITS.items()},
        "on_panel": repository in map(get_repository, corpus.panel),
        "revision": output.revision,
        "settings": dict(output.settings),
        "sets": scores,
    }


def _list_caveats(
    clean: Subset, empty_reference_count: int, missing: dict[str, set[str]]
) -> list[str]:
    caveats = [
        f"Clips left out for all models because requests to {name} failed: {len(ids):,}."
        for name, ids in missing.items()
        if ids
    ]
    if empty_reference_count:
        caveats.append(
            f"Clips left out because their reference has no word: {empty_reference_count:,}."
        )
    if unknown := sum(not clip.speaker for clip in clean.clips):
        caveats.append(
            f"Clips with no speaker id: {unknown:,}. Each counts as a contributor of its own, so "
            "the intervals may be too narrow."
        )
    if clean.contributor_count < MIN_CONTRIBUTORS:
        caveats.append(f"With fewer than {MIN_CONTRIBUTORS} contributors, the intervals are rough.")
    return caveats


def _list_confusions(errors: ErrorMatrix, sentences: Counter[str]) -> list[Results]:
    """Return the most frequent confusions. `chances` is occurrences times the model count."""
    most_frequent = heapq.nsmallest(
        CONFUSION_COUNT, errors.confusions.items(), key=lambda item: (-item[1].total(), item[0])
    )
    # Doubled spaces let two occurrences side by side both be counted.
    padded_sentences = {f" {text.replace(' ', '  ')} ": count for text, count in sentences.items()}

    def count_occurrences(phrase: str) -> int:
        spaced = f" {phrase.replace(' ', '  ')} "
        return sum(text.count(spaced) * count for text, count in padded_sentences.items())

    return [
        {
            "said": reference,
            "heard": hypothesis,
            "times": by_model.total(),
            "chances": count_occurrences(reference) * len(errors.edits),
            "models": len(by_model),
        }
        for (reference, hypothesis), by_model in most_frequent
    ]


def _list_worst_clips(
    clips: Sequence[BenchmarkClip],
    outputs: Sequence[ModelOutput],
    errors: ErrorMatrix,
    ranking: list[int],
) -> list[Results]:
    wer = errors.compute_wer()
    # Capped at 1, so that one model's repetition loop does not dominate the ranking.
    mean_wer = np.minimum(wer, 1).mean(axis=1) * [clip.clean for clip in clips]
    return [
        clips[row].describe_transcripts((outputs[model], wer[row, model]) for model in ranking)
        for row in (-mean_wer).argsort(kind="stable")[:WORST_CLIP_COUNT]
        if mean_wer[row]
    ]
