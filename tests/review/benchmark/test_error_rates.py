from dataclasses import replace

import jiwer
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collector.speech.text.alignment import align_words
from collector.speech.text.normalisation import Language, normalise_text
from review.benchmark.analysis.errors import RATES, count_errors
from review.benchmark.analysis.inputs import BenchmarkClip, Corpus, ModelOutput
from review.benchmark.analysis.results import compute_results
from review.benchmark.report.formatting import format_summary
from tests.review.benchmark.simulation import simulate_benchmark

SWEDISH = Language("sv", [["i morgon", "imorgon"], ["mig", "mej"]])
JIWER_TRANSFORM = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])


def compute_rates(reference, hypothesis, language=SWEDISH):
    errors = count_errors(
        [BenchmarkClip("a", reference, 1)], [ModelOutput("m", {"a": hypothesis})], language
    )
    return {name: wrong / of for name, (wrong, of) in zip(RATES, errors.counts[0, 0], strict=True)}


def score_transcripts(reference, **hypothesis):
    """Score each model's `hypothesis` list, with one contributor per `reference` sentence."""
    clips = [BenchmarkClip(f"{n:03}", text, 2, f"s{n}") for n, text in enumerate(reference)]
    outputs = [
        ModelOutput(name, {clip.id: text for clip, text in zip(clips, texts, strict=True)})
        for name, texts in hypothesis.items()
    ]
    return compute_results(Corpus("Test", SWEDISH, clips), outputs)


@pytest.fixture(scope="module")
def simulated():
    corpus, outputs = simulate_benchmark(60, 3)
    corpus = replace(corpus, clips=[replace(clip, location=None) for clip in corpus.clips])
    return corpus, outputs, compute_results(corpus, outputs)


@pytest.mark.parametrize("configuration", ["clean", "raw"])
@pytest.mark.parametrize("tier", ["all", "1", "3"])
def test_figures_agree_with_plain_jiwer(simulated, configuration, tier):
    corpus, outputs, results = simulated
    clips = [
        clip
        for clip in corpus.clips
        if (clip.clean or configuration == "raw") and tier in ("all", str(clip.tier))
    ]
    for output in outputs:
        scores = results["models"][output.name]["sets"][configuration][tier]
        reference, hypothesis = (
            [clip.text for clip in clips],
            [output.texts[clip.id] for clip in clips],
        )
        assert scores["wer_as_written"]["value"] == pytest.approx(jiwer.wer(reference, hypothesis))
        assert scores["cer_as_written"]["value"] == pytest.approx(jiwer.cer(reference, hypothesis))
        reference, hypothesis = JIWER_TRANSFORM(reference), JIWER_TRANSFORM(hypothesis)
        assert scores["wer"]["value"] == pytest.approx(jiwer.wer(reference, hypothesis))
        assert scores["cer"]["value"] == pytest.approx(jiwer.cer(reference, hypothesis))
        exact = sum(map(str.__eq__, reference, hypothesis, strict=True)) / len(reference)
        assert scores["exact_match"]["value"] == pytest.approx(exact)
        assert scores["wer"]["low"] < scores["wer"]["value"] < scores["wer"]["high"]


def test_primary_metric_is_normalised_wer_on_clean(simulated):
    corpus, outputs, results = simulated
    clips = [clip for clip in corpus.clips if clip.clean]
    plain = jiwer.process_words(
        JIWER_TRANSFORM([clip.text for clip in clips]),
        JIWER_TRANSFORM([outputs[2].texts[clip.id] for clip in clips]),
    )
    model = results["models"]["model-3"]
    for key in ("wer", "substitutions", "deletions", "insertions"):
        assert model[key] == pytest.approx(getattr(plain, key))
    assert (model["rank"], model["speed"]) == (3, pytest.approx(40))
    assert [each["on_panel"] for each in results["models"].values()] == [True, False, False]


def test_results_are_independent_of_clip_order(simulated):
    corpus, outputs, results = simulated
    assert compute_results(replace(corpus, clips=corpus.clips[::-1]), outputs) == results


@given(st.text("aåA\u030aİ.,-'´1 \t\n", min_size=1), st.text("aåA\u030aİ.,-'´1 \t\n"))
def test_any_pair_agrees_with_jiwer_on_the_normalised_text(reference, hypothesis):
    reference = f"ja {reference}"
    found = compute_rates(reference, hypothesis)
    assert found["wer"] == pytest.approx(
        jiwer.wer(normalise_text(reference), normalise_text(hypothesis))
    )
    assert found["cer"] == pytest.approx(
        jiwer.cer(normalise_text(reference), normalise_text(hypothesis))
    )
    assert found["wer_forgiving"] <= found["wer"]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "normalised", "forgiving"),
    [
        ("Sju sjömän sjöng.", "7 sjömän sjöng", 1 / 3, 0),
        ("Vi ses i morgon.", "vi ses imorgon", 2 / 4, 0),
        ("Ge mig e-posten nu", "ge mej eposten du", 4 / 5, 1 / 5),
        ("Tjugofem procent kom", "25% kom", 2 / 3, 0),
        ("Sju sjömän", "8 sjömän", 1 / 2, 1 / 2),
        ("Han får", "han far", 1 / 2, 1 / 2),
        ("Två ord", "", 1, 1),
        ("Hej", "hej och tack för idag", 4, 4),
    ],
)
def test_forgiving_wer_ignores_spelling_and_numeral_differences(
    reference, hypothesis, normalised, forgiving
):
    found = compute_rates(reference, hypothesis)
    assert (found["wer"], found["wer_forgiving"]) == pytest.approx((normalised, forgiving))


SWAPS = [("sju", "7"), ("i morgon", "imorgon"), ("mig", "mej"), ("får", "far"), ("hus", "hus")]


@settings(max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(SWAPS), st.booleans()), min_size=1, max_size=7))
def test_span_alignment_equals_full_sentence_alignment(parts):
    reference = " ".join(f"{one} {'abcdefg'[n]}x" for n, ((one, _), _) in enumerate(parts))
    hypothesis = " ".join(f"{forms[swap]} {'abcdefg'[n]}x" for n, (forms, swap) in enumerate(parts))
    wrong = sum(pair.kind != "match" for pair in align_words(reference, hypothesis, SWEDISH))
    assert compute_rates(reference, hypothesis)["wer_forgiving"] == pytest.approx(
        wrong / len(reference.split())
    )


def test_a_script_without_spaces_is_scored_by_character():
    found = compute_rates("今日は晴れ。", "今日は雨れ", Language("ja"))
    assert (found["wer"], found["cer"]) == (1 / 5, 1 / 5)


def test_empty_reference_is_excluded_from_error_rate():
    results = score_transcripts(["…", "ett ord"], model=["", "ett bord"])
    assert (results["models"]["model"]["wer"], results["models"]["model"]["exact_match"]) == (
        0.5,
        0,
    )
    assert "has no word: 1" in results["caveats"][0]


def test_paired_test_detects_a_difference_despite_overlapping_intervals():
    reference = ["a b c d e f g h i j"] * 40
    one = [" ".join("abcdefghij"[n % 9 :]) for n in range(40)]
    other = [text if n % 2 else text[2:] for n, text in enumerate(one)]
    results = score_transcripts(reference, one=one, twin=one, other=other)
    best, worst = (
        results["models"][name]["sets"]["clean"]["all"]["wer"] for name in ("one", "other")
    )
    assert best["high"] > worst["low"]
    pairs = {(pair["better"], pair["worse"]): pair for pair in results["comparisons"]["clean"]}
    assert pairs["one", "other"]["significant"]
    assert pairs["one", "other"]["difference"]["value"] == pytest.approx(0.05)
    assert pairs["one", "twin"]["p"] == 1


def test_difference_is_not_significant_with_three_contributors():
    results = score_transcripts(["a b"] * 3, one=["a b"] * 3, other=["a"] * 3)
    assert not results["comparisons"]["clean"][0]["significant"]


def test_results_list_confusions_and_worst_clips():
    results = score_transcripts(
        ["Vi ses i morgon", "Han får får", "Helt rätt"],
        one=["vi ses imorgon", "han far får", "helt rätt"],
        other=["vi ses imorgon", "han får får", "helt rätt"],
    )
    assert results["confusions"] == [
        {"said": "i morgon", "heard": "imorgon", "times": 2, "chances": 2, "models": 2},
        {"said": "får", "heard": "far", "times": 1, "chances": 4, "models": 1},
    ]
    assert [clip["id"] for clip in results["worst_clips"]] == ["000", "001"]


@pytest.mark.parametrize(("code", "expected"), [("ja", ["CER", "WER"]), ("ko", ["WER", "CER"])])
def test_summary_lists_cer_first_for_a_script_without_spaces(code, expected):
    corpus = Corpus("Test", Language(code), [BenchmarkClip("a", "ケーキ", 1)])
    summary = format_summary(compute_results(corpus, [ModelOutput("m", {"a": "ケーブ"})]))
    assert summary.splitlines()[1].split()[:2] == expected
    assert ("character error rate of 33.3%" in summary) == (code == "ja")
