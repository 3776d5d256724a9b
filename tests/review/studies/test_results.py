"""Scores, exports and reports for simulated listeners."""

import csv
import io
import random

import numpy as np
import pytest
from django.core.management import call_command

from collector.speech import recognisers
from collector.speech.audio.decoding import decode_audio
from collector.speech.text.normalisation import Language
from collector.studies import screening, sessions
from collector.studies.models import Item, MachineAnswer
from collector.tables.writing import encode_csv
from review.studies import exports, lifecycle
from review.studies.drt import machine, results
from review.studies.drt.report import render_report as drt_report
from review.studies.xab import results as xab
from review.studies.xab.heatmap import (
    compute_highlight_shares,
    find_most_marked_words,
    render_heat_map,
)
from review.studies.xab.report import render_report as xab_report
from tests.collector.studies import factories
from tests.collector.studies.factories import (
    complete_session_in_bulk,
    create_open_drt_study,
    create_open_xab_study,
    make_failing_responder,
    make_responder,
)
from tests.support.corpus import run_jobs
from tests.support.voice import synthesise_wav


def parse_rows(table):
    return list(csv.DictReader(io.StringIO(encode_csv(*table).decode("utf-8-sig"))))


def test_simulated_accuracies_are_recovered_and_random_responders_excluded(db, monkeypatch):
    monkeypatch.setattr(sessions, "RNG", random.Random(1))
    study = create_open_drt_study(pairs=24, codecs=["pcmu"], validation_items=20, link="fixed")
    rng = random.Random(0)

    def get_accuracy(trial):
        if trial.role != "test":
            return 0.99
        if trial.listener.condition.is_clean:
            return 0.95
        return {"North": 0.85, "South": 0.65}[trial.item.recording.region]

    careless = [
        complete_session_in_bulk(study, make_responder(lambda trial: 0.5, rng)) for _ in range(4)
    ]
    careless.append(complete_session_in_bulk(study, lambda trial: "0"))
    for _ in range(64):
        complete_session_in_bulk(study, make_responder(get_accuracy, rng))
    assert [listener.reasons for listener in careless] == [["validation"]] * 5
    assert screening.get_included_listeners(study).count() == 64

    answers = results.load_human_answers(study)
    wide, narrow = (answers[condition.pk] for condition in study.conditions.all())
    assert {counts.right + counts.wrong for counts in [*wide.values(), *narrow.values()]} == {8}
    regions = results.compute_group_scores(
        narrow, study.items.all(), lambda item: item.recording.region
    )
    difference = results.compare_items(wide, narrow)
    for estimate, truth in [
        (results.compute_mean_score(wide.values()), 90),
        (results.compute_mean_score(narrow.values()), 50),
        (regions["North"], 70),
        (regions["South"], 30),
        (difference.difference, 40),
    ]:
        assert estimate.low < truth < estimate.high < estimate.low + 25
    assert (difference.items, difference.p < 1e-6) == (96, True)

    report = drt_report(study, difference=7.5)
    for expected in ("Wideband − pcmu", "&lt; 0.001", "By phoneme", "By word", "South", ">7.5<"):
        assert expected in report


def test_identical_item_scores_get_wilson_interval():
    estimate = results.compute_mean_score([results.Counts(2, 0), results.Counts(3, 0)])
    assert (estimate.value, round(estimate.low), estimate.high) == (100, 13, 100)


def test_runs_have_separate_slots_and_are_compared(db):
    study = create_open_drt_study(capacity=1)

    def respond_by_word(trial):
        hard = trial.role == "test" and trial.item.target == "bat0"
        return (factories.answer_incorrectly if hard else factories.answer_correctly)(trial)

    for _ in range(2):
        for _ in range(4):
            complete_session_in_bulk(study, respond_by_word)
        lifecycle.open_study(study, as_new_run=True)
    ((_, first, second, contrast),) = results.compare_all_runs(study)
    assert (first, second, contrast.items, contrast.r) == (1, 2, 16, pytest.approx(1))
    assert contrast.difference.value == 0


def test_exports_contain_all_answers_and_top_bonus_recipients(db, tmp_path):
    study = create_open_drt_study(validation_items=10)
    best = [
        complete_session_in_bulk(study),
        complete_session_in_bulk(study, make_failing_responder("test")),
    ]
    slips = iter([factories.answer_incorrectly] + [factories.answer_correctly] * 9)
    complete_session_in_bulk(
        study, lambda t: (next(slips) if t.role == "validation" else factories.answer_correctly)(t)
    )
    complete_session_in_bulk(study, make_failing_responder("validation"))
    assert [int(row["listener"]) for row in parse_rows(exports.export_bonuses(study))] == [
        one.pk for one in best
    ]
    answers = parse_rows(exports.export_drt_answers(study))
    assert len(answers) == 4 * 15
    for row in answers:
        assert row["response"] == row["target" if row["correct"] == "yes" else "alternative"]
    assert answers[-1]["included"] == "no"
    assert parse_rows(exports.export_listeners(study))[-1]["exclusions"] == "validation"

    items = tmp_path / "items.csv"
    items.write_bytes(encode_csv(*exports.export_item_scores(study)))
    call_command("drt_scores", items, out=tmp_path / "again.csv")
    again = csv.DictReader((tmp_path / "again.csv").read_text().splitlines())
    ours = parse_rows(exports.export_item_scores(study))
    assert [row["score"] for row in again] == [row["score"] for row in ours]
    assert sum(int(row["num_alternative"]) for row in ours) == 4


class BiasedRecogniser:
    def require_language(self, language):
        pass

    def compute_likelihoods(self, audio, texts, language):
        return [0 if text.endswith("0") else -("pat" in text) for text in texts]


def test_machine_answers_are_reported_separately(db, monkeypatch):
    monkeypatch.setattr(recognisers, "load_recogniser", lambda name: BiasedRecogniser())
    study = create_open_drt_study(pairs=2)
    complete_session_in_bulk(study)
    for _ in range(2):
        machine.enqueue_machine_listener(study, "/srv/models/bats")
        run_jobs()
    assert set(MachineAnswer.objects.values_list("item__target", "correct")) == {
        ("bat0", None),
        ("pat0", None),
        ("bat1", True),
        ("pat1", False),
    }
    (people,) = results.load_human_answers(study).values()
    (bats,) = results.load_machine_answers(study)["bats"].values()
    assert [results.compute_mean_score(each.values()).value for each in (people, bats)] == [100, 0]
    assert "People − machine" in drt_report(study)
    assert "/srv/models" not in drt_report(study)


@pytest.mark.heavy
def test_whisper_discriminates_rhyming_words():
    whisper = recognisers.load_recogniser("openai/whisper-base")
    for said, other in [("goat", "coat"), ("coat", "goat"), ("nice", "dice"), ("ship", "chip")]:
        audio, item = decode_audio(synthesise_wav(f"{said}.")), Item(target=said, alternative=other)
        assert machine.is_target_likelier(whisper, audio, item, Language("en"))


def test_known_preference_is_recovered(db, monkeypatch):
    monkeypatch.setattr(sessions, "RNG", random.Random(1))
    study, rng = create_open_xab_study(12, capacity=40), random.Random(0)
    careless = complete_session_in_bulk(
        study, lambda trial: "Scottish" if trial.role == "origin" else "0"
    )
    for _ in range(30):
        complete_session_in_bulk(
            study, make_responder(lambda trial: 0.7 if trial.role == "test" else 1, rng)
        )
    assert careless.reasons == ["attention"]

    systems = xab.compute_system_shares(xab.load_choices(study))
    copy = systems["copy"]
    assert len(copy.values) == 30
    assert 0.6 < copy.estimate.low < 0.7 < copy.estimate.high
    assert systems["tts"].estimate.value == pytest.approx(1 - copy.estimate.value)
    curve = xab.compute_significance_curve(copy)
    assert curve[2].value > 0.05 > curve[12].value > curve[30].value == pytest.approx(copy.p)

    chosen = [
        row["chosen_system"]
        for row in parse_rows(exports.export_xab_answers(study))
        if (row["role"], row["included"]) == ("test", "yes")
    ]
    assert chosen.count("copy") == sum(choice.chose_a for choice in xab.load_choices(study))
    assert chosen.count("copy") / len(chosen) == pytest.approx(copy.estimate.value)
    assert f"{copy.estimate.value:.1%}" in xab_report(study)


def test_report_escapes_user_text(db):
    study = create_open_xab_study(2, title="<script>1</script>")
    study.comparisons.update(system_a="<b>$a$", text="<i>bird</i> 鸟")
    factories.complete_session(study), factories.complete_session(study)
    report = xab_report(study)
    assert "&lt;i&gt;bird" in report
    assert not any(markup in report for markup in ("<script>", "<b>", "<i>"))


def test_heat_map_shades_highlighted_characters():
    shares = compute_highlight_shares("a bird sang", [[[3, 5]], [[4, 5], [8, 9]]])
    assert shares == [0, 0, 0, 0.5, 1, 0, 0, 0, 0.5, 0, 0]
    assert find_most_marked_words("a bird sang", shares) == [("bird", 1), ("sang", 0.5)]
    drawn = render_heat_map("a bird sang", shares)
    assert [tip in drawn for tip in ("i: 50%", "r: 100%", "b: 0%")] == [True, True, False]


def test_unanimous_preference_has_an_interval_that_narrows_with_the_listeners():
    few, many = (xab.Shares(np.ones(count)).estimate for count in (3, 30))
    assert few.low < 0.5 < many.low < many.value == 1
