"""Acceptance rates of correct readings, simulated errors and real accents, in 14 languages."""

from random import Random

import numpy as np
from tqdm import tqdm

from collector.parallel import map_in_threads
from collector.speech.decision import parameters
from collector.speech.decision.second_pass import is_language_supported
from collector.speech.decision.simulation import CUT_KINDS, PROMPT_KINDS, REPEAT_KINDS
from collector.speech.decision.substitutions import ReviewedReading, learn_known_errors
from collector.speech.text.alignment import is_equivalent
from collector.speech.text.normalisation import Language
from collector.stats.intervals import compute_wilson_interval
from tests.benchmarks.verification_clips import LANGUAGE_NAMES, read_clips, read_rows

ACCENTS = "en-accents"
ACCENT_CLIPS_PER_LIMIT = 6
LEARNER_ACCENTS = ("arabic", "mandarin")
# The rates of accepted errors that a held-out threshold may reach in the other languages.
BOUND_BY_KINDS = {PROMPT_KINDS: 0.01, REPEAT_KINDS: 0.02, CUT_KINDS: 0.04}
CANDIDATE_THRESHOLDS = np.arange(0, parameters.MAX_THRESHOLD + 0.1, 0.5)


def shuffle_clips(data, corpus):
    """Return `corpus`'s clips in seeded random order, so that a larger limit reuses the cache."""
    clips = read_clips(data, corpus)
    Random(corpus).shuffle(clips)
    return clips


def measure_common_voice(verifier, data, limit):
    corpora = [shuffle_clips(data, f"{code}-commonvoice") for code in LANGUAGE_NAMES]
    tasks = [(clip, index, clips) for clips in corpora for index, clip in enumerate(clips[:limit])]
    results = map_in_threads(lambda task: verifier.measure_clip(*task), tasks)
    return [r for readings in tqdm(results, total=len(tasks), disable=None) for r in readings]


def measure_accents(verifier, clips, reviewed=()):
    """Verify `clips`, with the errors learnt from the `reviewed` readings of other speakers."""

    def verify_clip(clip):
        run = verifier.create_run(clip, clip.audio)
        others = [
            ReviewedReading(other.clip.speaker, clip.text, list(other.final.heard.values()))
            for other in reviewed
            if other.clip.text == clip.text and other.clip.speaker != clip.speaker
        ]
        known_errors = learn_known_errors(clip.text, others, run.language)
        return verifier.verify_reading(clip, "correct", run, clip.text, known_errors)

    return list(tqdm(map_in_threads(verify_clip, clips), total=len(clips), disable=None))


def is_accepted(reading):
    return reading.final.verdict == "accepted"


def is_accepted_at(reading, first_threshold, second_threshold):
    if any(reason.code != "differs" for reason in reading.first_pass.reasons):
        return False
    is_cleared = reading.final.passes == 2 and reading.final.margin <= second_threshold
    return is_cleared or reading.first_pass.margin <= first_threshold


def choose_held_out_thresholds(readings, code):
    """Return the thresholds of both passes that are best on all languages other than `code`."""
    others = [reading for reading in readings if reading.clip.language_code != code]

    def compute_rate(kinds, thresholds):
        return np.mean([is_accepted_at(r, *thresholds) for r in others if r.kind in kinds] or [0])

    safe_pairs = [
        (first, second)
        for first in CANDIDATE_THRESHOLDS
        for second in CANDIDATE_THRESHOLDS[first >= CANDIDATE_THRESHOLDS]
        if all(compute_rate(kinds, (first, second)) <= b for kinds, b in BOUND_BY_KINDS.items())
    ]
    return max(safe_pairs, key=lambda pair: compute_rate(["correct"], pair), default=(0, 0))


def format_rate(flags):
    if not (flags := list(flags)):
        return "none"
    estimate = compute_wilson_interval(sum(flags), len(flags))
    return f"{estimate.value:.1%} ({100 * estimate.low:.0f}–{100 * estimate.high:.0f})"


def format_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def select_readings(readings, kinds, codes=LANGUAGE_NAMES):
    return [r for r in readings if r.kind in kinds and r.clip.language_code in codes]


def format_languages(readings):
    rows = []
    for code, name in LANGUAGE_NAMES.items():
        correct = select_readings(readings, ["correct"], [code])
        first_pass = format_rate(r.first_pass.verdict == "accepted" for r in correct)
        both = (
            format_rate(map(is_accepted, correct)) if is_language_supported(Language(code)) else ""
        )
        errors = [select_readings(readings, kinds, [code]) for kinds in BOUND_BY_KINDS]
        counts = [f"{sum(map(is_accepted, group))} of {len(group)}" for group in errors]
        rows.append((name, len(correct), first_pass, both, *counts))
    header = ("Language", "n", "First pass", "Both passes", "Misreadings", "Restarts", "Cuts")
    return format_table(header, rows)


def format_acceptance(groups, thresholds):
    rows = [
        (
            label,
            len(group),
            format_rate(r.first_pass.verdict == "accepted" for r in group),
            format_rate(map(is_accepted, group)),
            format_rate(is_accepted_at(r, *thresholds[r.clip.language_code]) for r in group),
        )
        for label, group in groups.items()
    ]
    return format_table(("Accepted", "n", "First pass", "Both passes", "Held out"), rows)


def format_assistance(readings, fluent, restarts):
    """Tabulate the retake offers, and the suggestions in languages with a second pass."""
    rescored = [r for r in readings if r.final.passes == 2 and not is_accepted(r)]
    rows = {
        "Retake offered for a real restart": [r.is_retake_offered for r in restarts],
        "Retake offered for a fluent accented reading": [r.is_retake_offered for r in fluent],
        "Retake offered for a Common Voice reading": [
            r.is_retake_offered for r in select_readings(readings, ["correct"])
        ],
    }
    for label, kinds in (("misreading", PROMPT_KINDS), ("correct reading", ["correct"])):
        for name, field in (("first", "first_pass"), ("second", "final")):
            rows[f"Right suggestion for a {label} in review, {name} pass"] = [
                is_equivalent(
                    r.clip.text, getattr(r, field).suggestion, Language(r.clip.language_code)
                )
                for r in select_readings(rescored, kinds)
            ]
    cells = [(label, len(flags), format_rate(flags)) for label, flags in rows.items()]
    return format_table(("Retakes and suggestions", "n", "Rate"), cells)


def report_accuracy(verifier, data, limit):
    readings = measure_common_voice(verifier, data, limit)
    labels = {row["file"]: row["slip"] for row in read_rows(data / "tables/accent-slips.tsv")}
    clips = shuffle_clips(data, ACCENTS)
    slip_kinds = {clip: kind for clip in clips if (kind := labels.get(f"clips/{clip.path.name}"))}
    sample = clips[: limit and ACCENT_CLIPS_PER_LIMIT * limit]
    accents, slips = measure_accents(verifier, sample), measure_accents(verifier, list(slip_kinds))
    fluent = [reading for reading in accents if reading.clip not in slip_kinds]
    reviewed = [reading for reading in fluent if not is_accepted(reading)]
    learnt = measure_accents(verifier, sample, reviewed)

    def select_learners(group):
        return [r for r in group if r.clip.accent in LEARNER_ACCENTS]

    supported = {code for code in LANGUAGE_NAMES if is_language_supported(Language(code))}
    correct = select_readings(readings, ["correct"])
    groups = {
        "Correct, English": select_readings(correct, ["correct"], ["en"]),
        "Correct, Swedish": select_readings(correct, ["correct"], ["sv"]),
        "Correct, six other second-pass languages": select_readings(
            correct, ["correct"], supported - {"en", "sv"}
        ),
        "Correct, six languages without a second pass": select_readings(
            correct, ["correct"], LANGUAGE_NAMES.keys() - supported
        ),
        "Correct, padded with room noise": select_readings(readings, ["padded"]),
        "Accents, all": accents,
        "Accents, learners": select_learners(accents),
        "Accents, all, with known errors": learnt,
        "Accents, learners, with known errors": select_learners(learnt),
        "Real slips": slips,
        "Real slips, with known errors": measure_accents(verifier, list(slip_kinds), reviewed),
        "Simulated misreadings": select_readings(readings, PROMPT_KINDS),
        "Simulated restarts": select_readings(readings, REPEAT_KINDS),
        "Simulated cuts": select_readings(readings, CUT_KINDS),
        "Simulated chatter": select_readings(readings, ["chatter"]),
    }
    thresholds = {code: choose_held_out_thresholds(readings, code) for code in LANGUAGE_NAMES}
    restarts = [reading for reading in slips if slip_kinds[reading.clip] == "restart"]
    pairs = sorted({f"{first:g} and {second:g}" for first, second in thresholds.values()})
    return "\n\n".join(
        [
            format_acceptance(groups, thresholds),
            f"Held-out thresholds of the two passes: {'; '.join(pairs)}.",
            format_languages(readings),
            format_assistance(readings, fluent, restarts),
        ]
    )
