"""Compute each measure for each pair, and its mean for each system."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tqdm import tqdm

from collector.parallel import map_in_processes
from collector.speech.phonetics.acoustics import AlignedFeatures, align_features
from collector.speech.phonetics.posteriorgrams import (
    compute_cosine_distance,
    compute_jensen_shannon_distance,
)
from collector.speech.phonetics.ranking import Ranking, compute_rank_correlation
from collector.speech.phonetics.vowels import (
    compute_formant_rmse,
    compute_normalised_rmse,
    match_vowels,
)
from collector.speech.text.normalisation import normalise_text
from collector.stats.intervals import Estimate, compute_t_interval
from review.accents import measures
from review.accents.clips import Reason, compute_or_explain
from review.accents.features import NOT_REQUESTED, Extractor, Features
from review.accents.measures import Measure
from review.accents.pairs import Pair, Pairs, Side

Value = float | Reason

WARPING_MEASURES: dict[Measure, Callable[[AlignedFeatures], float]] = {
    measures.MCD: AlignedFeatures.compute_mcd,
    measures.F0_RMSE: AlignedFeatures.compute_f0_rmse,
    measures.F0_CORRELATION: AlignedFeatures.compute_f0_correlation,
    measures.VOICING: AlignedFeatures.compute_voicing_f1,
}


@dataclass(frozen=True)
class Result:
    pair: Pair
    values: dict[Measure, Value]
    vowels: int

    @property
    def reasons(self) -> list[Reason]:
        return list(dict.fromkeys(v for v in self.values.values() if isinstance(v, Reason)))


@dataclass(frozen=True)
class Mean:
    estimate: Estimate
    pairs: int


@dataclass(frozen=True)
class Comparison:
    measures: list[Measure]
    results: list[Result]
    features: dict[Side, Features]
    ranks: dict[str, float]
    means: dict[Measure, dict[str, Mean]]

    @property
    def systems(self) -> list[str]:
        """The systems by rank, then in table order."""
        named = dict.fromkeys(result.pair.system for result in self.results)
        return sorted(named, key=lambda system: self.ranks.get(system, float("inf")))

    def correlate_ranks(self, measure: Measure) -> Ranking | Reason:
        means = {system: mean.estimate.value for system, mean in self.means[measure].items()}
        better = measure.higher_is_better
        return compute_or_explain(
            partial(compute_rank_correlation, higher_is_better=better), means, self.ranks
        )


def compare_pairs(pairs: Pairs, extractor: Extractor) -> Comparison:
    sides = dict.fromkeys(side for pair in pairs.rows for side in (pair.reference, pair.candidate))
    features = extractor.extract([side for side in sides if normalise_text(side.text)])
    empty_text_features = Features(Reason("no_text", "the text has no words"))
    features = {side: features.get(side, empty_text_features) for side in sides}
    work = ((pair, features[pair.reference], features[pair.candidate]) for pair in pairs.rows)
    measure_pair = partial(_measure_pair, extractor.measures)
    measured = map_in_processes(measure_pair, work, len(pairs.rows), chunk_size=100)
    progress = tqdm(measured, "Comparing", len(pairs.rows), disable=None, leave=False)
    results = [Result(pair, *values) for pair, values in zip(pairs.rows, progress, strict=True)]
    means = {measure: _compute_means(results, measure) for measure in extractor.measures}
    return Comparison(extractor.measures, results, features, pairs.ranks, means)


def _measure_pair(
    requested: Sequence[Measure], work: tuple[Pair, Features, Features]
) -> tuple[dict[Measure, Value], int]:
    pair, reference, candidate = work
    fault = _merge_reasons(reference.fault, candidate.fault)
    texts = pair.reference.text, pair.candidate.text
    if not fault and texts[0] != texts[1] and normalise_text(texts[0]) != normalise_text(texts[1]):
        fault = Reason("different_texts", "the table gives the two recordings different texts")

    # WER and CER remain defined for a candidate with another text.
    values: dict[Measure, Value] = {
        measure: candidate.scores.get(measure, fault or NOT_REQUESTED) for measure in requested
    }
    if fault:
        return values, 0

    def compare_sides[T](
        compute: Callable[..., T], reference_value: object, candidate_value: object
    ) -> T | Reason:
        return _merge_reasons(reference_value, candidate_value) or compute_or_explain(
            compute, reference_value, candidate_value
        )

    vowel_count = 0
    if measures.FORMANT_RMSE in values:
        vowels = compare_sides(match_vowels, reference.vowels, candidate.vowels)
        vowel_count = 0 if isinstance(vowels, Reason) else len(vowels)
        scales = reference.scale, candidate.scale
        values[measures.FORMANT_RMSE] = compute_or_explain(compute_formant_rmse, vowels)
        values[measures.NORMALISED_RMSE] = compute_or_explain(
            compute_normalised_rmse, vowels, *scales
        )
    posteriors = [measure for measure in requested if measure.group == "posteriors"]
    for measure, distance in zip(
        posteriors, (compute_cosine_distance, compute_jensen_shannon_distance), strict=False
    ):
        values[measure] = compare_sides(distance, reference.posteriorgram, candidate.posteriorgram)
    if measures.MCD in values:
        path = compare_sides(align_features, reference.acoustics, candidate.acoustics)
        values |= {
            measure: compute_or_explain(compute, path)
            for measure, compute in WARPING_MEASURES.items()
        }
    for measure, embedding in candidate.embeddings.items():
        values[measure] = compare_sides(
            lambda a, b: float(a @ b), reference.embeddings[measure], embedding
        )
    return values, vowel_count


def _merge_reasons(reference: object, candidate: object) -> Reason | None:
    """Return the `Reason` in `reference` or `candidate`, prefixed with its side unless equal."""
    if isinstance(reference, Reason):
        both = isinstance(candidate, Reason) and candidate == reference
        return reference if both else Reason(reference.code, f"reference: {reference.detail}")
    if isinstance(candidate, Reason):
        return Reason(candidate.code, f"candidate: {candidate.detail}")
    return None


def _compute_means(results: Sequence[Result], measure: Measure) -> dict[str, Mean]:
    values = defaultdict(list)
    for result in results:
        if not isinstance(value := result.values[measure], Reason):
            values[result.pair.system].append(value)
    return {system: Mean(compute_t_interval(found), len(found)) for system, found in values.items()}
