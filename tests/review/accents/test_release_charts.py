import csv
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

pytest.importorskip("pocketsphinx", reason="the accent extra is not installed")

from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips, withdraw_contributor
from collector.jobs.claims import Claim
from collector.jobs.models import Job
from collector.jobs.running import run_next_job
from collector.speech.phonetics import extra
from review.accents import surveys
from review.accents.clips import Measurer
from review.accents.models import MeasuredVowel, Measurement, Survey
from review.accents.release_charts import count_measurements, get_area_vowels
from review.releases.reissuing import get_latest_reissue
from tests.review.accents.building import build_known_release, freeze_ready_release
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.voice import synthesise_wav


@pytest.fixture
def release(campaign, make_clip, make_contributor, monkeypatch):
    return build_known_release(campaign, make_clip, make_contributor, monkeypatch)


@pytest.fixture
def measured(release):
    surveys.start_survey(release)
    run_jobs("survey")
    return release


def test_normalisation_keeps_accent_and_removes_vocal_tract_length(measured):
    vowels, speakers = get_area_vowels(measured, ["cup", "hood"])
    assert speakers == {"North <West>": 3, "London": 2}
    found = {(vowel.area[0], vowel.name): vowel.normalised for vowel in vowels}
    assert found["N", "cup"] == pytest.approx(found["N", "hood"])
    assert found["L", "cup"][0] > found["L", "hood"][0] + 1


def test_the_page_draws_each_area_with_its_speakers(
    measured, as_maintainer, django_assert_max_num_queries
):
    url = reverse("accents:charts", args=[measured.pk])
    with django_assert_max_num_queries(10):
        page = as_maintainer.get(url, {"words": "Cup, <nothing>"}).text
    assert "North &lt;West&gt;" in page and "<West>" not in page and "<nothing>" not in page
    assert "Only 3 speakers" in page and "cup (2)" in page and "2 of 12 clips left out" in page
    table = as_maintainer.get(reverse("accents:table", args=[measured.pk]), {"words": "cup"})
    assert table.text.splitlines()[1].startswith("London,cup,2,759,")


def test_added_pronunciations_retry_skipped_clips(measured, as_maintainer):
    url = reverse("accents:charts", args=[measured.pk])
    assert "has no phones" in as_maintainer.post(url, {"pronunciations": "zorb"}).text
    as_maintainer.post(url, {"pronunciations": "zorb Z AO R B"})
    assert "10 of 12 clips" in as_maintainer.get(url).text
    run_jobs("survey")
    assert (count_measurements(measured).measured, count_measurements(measured).skipped) == (12, 0)


def test_job_failure_is_shown_on_the_page(release, as_maintainer):
    surveys.start_survey(release, pronunciations="loch l ɒ x")
    run_next_job(Job.objects.filter(kind="survey"))
    page = as_maintainer.get(reverse("accents:charts", args=[release.pk])).text
    assert "Measuring stopped" in page and "not ARPAbet" in page


def test_the_job_yields_after_a_clip_and_resumes(release, monkeypatch):
    monkeypatch.setattr(Claim, "should_yield", lambda claim: True)
    surveys.start_survey(release)
    run_next_job(Job.objects.filter(kind="survey"))
    assert Measurement.objects.count() == 1
    run_jobs("survey")
    assert Measurement.objects.count() == 12 and Survey.objects.get().state == "done"
    assert MeasuredVowel.objects.filter(f1_z__isnull=False).count() == 55


def test_withdrawal_erases_measurements_and_reissue_keeps_the_others(measured, as_maintainer):
    clip = Clip.objects.filter(reference__endswith="m1 12").first()
    withdraw_contributor(clip.contributor)
    assert (Measurement.objects.count(), MeasuredVowel.objects.count()) == (10, 44)
    assert as_maintainer.get(reverse("accents:table", args=[measured.pk])).status_code == 404
    run_jobs("reissue")
    measured.refresh_from_db()
    successor = get_latest_reissue(measured)
    assert count_measurements(successor).measured == 8
    reply = as_maintainer.get(reverse("accents:charts", args=[measured.pk]))
    assert reply.url == reverse("accents:charts", args=[successor.pk])


def test_withdrawal_renormalises_the_speakers_remaining_vowels(measured):
    first, second = Clip.objects.filter(reference__endswith="m1 12")
    withdraw_clips(Clip.objects.filter(pk=first.pk))
    assert set(MeasuredVowel.objects.filter(entry__clip=second).values_list("f1_z")) == {(None,)}


def test_clip_withdrawn_during_measurement_stores_no_rows(release, monkeypatch):
    measure = Measurer.__call__

    def withdraw_then_measure(self, source):
        withdraw_clips(Clip.objects.filter(reference=source.text, state="clean"))
        return measure(self, source)

    monkeypatch.setattr(Measurer, "__call__", withdraw_then_measure)
    surveys.start_survey(release)
    run_jobs("survey")
    assert not Measurement.objects.exists() and not MeasuredVowel.objects.exists()


def test_pages_require_a_maintainer_and_report_a_missing_extra(
    release, as_maintainer, as_reviewer, monkeypatch
):
    monkeypatch.setattr(extra, "MODULES", ("not_installed",))
    for url in (reverse("accents:list"), reverse("accents:charts", args=[release.pk])):
        assert as_reviewer.get(url).status_code == 403
        assert "misheard[accent]" in as_maintainer.get(url).text
    as_maintainer.post(url)
    assert not Survey.objects.exists()


def test_the_command_and_the_job_agree_on_real_speech(campaign, make_clip, tmp_path):
    make_clip(PROMPTS[2], state="clean", audio=synthesise_wav(PROMPTS[2]))
    make_clip(PROMPTS[1], state="clean")  # it says something else
    release = freeze_ready_release(campaign)
    surveys.start_survey(release)
    run_jobs("survey")
    (stored,), _ = get_area_vowels(release, ["farmer 1"])

    quiet = {"stdout": StringIO(), "stderr": StringIO()}
    call_command("release", campaign.slug, "1.0", "--out", tmp_path / "release", **quiet)
    call_command("vowel_charts", tmp_path / "release", "--out", tmp_path / "charts", **quiet)
    rows = csv.DictReader((tmp_path / "charts" / "vowels.csv").read_text("utf-8").splitlines())
    row = next(row for row in rows if row["word"] == "farmer 1")
    assert (float(row["f1"]), float(row["f2"])) == pytest.approx(stored.hertz, rel=0.05)
    report = (tmp_path / "charts" / "report.html").read_text("utf-8")
    assert "1 speaker." in report and "alignment_failed" in report
