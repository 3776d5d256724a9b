"""BLEU and chrF, for transcripts that are scored against standard text."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from collector.speech.text.error_counts import ErrorCounter
from collector.speech.text.normalisation import Language
from collector.stats.intervals import ClusterBootstrap, compute_percentile_interval
from review.benchmark.analysis.inputs import BenchmarkClip, ModelOutput

TRANSLATION_METRICS = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "bleu_as_written": "BLEU, as written",
    "chrf_as_written": "chrF, as written",
}
# sacrebleu's default tokeniser splits on spaces. Its Japanese one needs MeCab.
_TOKENISERS = {"zh": "zh", "yue": "zh"} | dict.fromkeys(("ja", "th", "lo", "km", "my"), "char")


def compute_translation_scores(
    clips: Sequence[BenchmarkClip], outputs: Sequence[ModelOutput], language: Language
) -> dict[str, Any]:
    """Return corpus-level BLEU and chrF (0 to 100) of `outputs`, and sacrebleu's signatures."""
    from sacrebleu import BLEU, CHRF

    tokenise = cache(ErrorCounter(language).tokenise)
    bootstrap = ClusterBootstrap(clip.contributor for clip in clips)
    metrics = {
        "bleu": BLEU(tokenize="none"),
        "chrf": CHRF(),
        "bleu_as_written": BLEU(tokenize=_TOKENISERS.get(language.code, "13a"), force=True),
        "chrf_as_written": CHRF(),
    }

    def prepare_text(text: str, key: str) -> str:
        return text if key.endswith("_as_written") else " ".join(tokenise(text).words)

    scores: dict[str, dict[str, Any]] = {output.name: {} for output in outputs}
    for key, metric in metrics.items():
        references = [prepare_text(clip.text, key) for clip in clips]
        for output in outputs:
            hypotheses = [prepare_text(output.texts[clip.id], key) for clip in clips]
            # The public bootstrap resamples sentences, and contributors must be resampled.
            statistics = metric._extract_corpus_statistics(hypotheses, [references])
            totals = bootstrap.sum_by_cluster(statistics)
            value, *draws = (
                metric._compute_score_from_stats(row.tolist()).score
                for row in (totals.sum(axis=0), *bootstrap.resample_totals(totals))
            )
            estimate = compute_percentile_interval(value, draws, bootstrap.cluster_count)
            scores[output.name][key] = asdict(estimate)
    signatures = {key: str(metric.get_signature()) for key, metric in metrics.items()}
    return {"models": scores, "signatures": signatures}
