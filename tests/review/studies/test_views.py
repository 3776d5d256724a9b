"""The maintainer's pages, and the demo command."""

import shutil

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from collector.corpus.storage import store
from collector.studies.models import Study
from collector.studies.readiness import find_blockers
from review.studies import material_forms
from review.studies.settings_forms import SettingsForm
from tests.collector.game.players import Player, decide_clip
from tests.collector.studies import factories
from tests.collector.studies.factories import (
    complete_session_in_bulk,
    create_open_drt_study,
    create_open_xab_study,
    encode_wav,
    make_failing_responder,
    make_tone,
)
from tests.support.corpus import run_jobs
from tests.support.voice import synthesise_wav

PAGES = ("study", "settings", "texts", "listeners", "results", "report")


def build_url(name, *args):
    namespace = "listening" if name in ("listen", "start") else "studies"
    return reverse(f"{namespace}:{name}", args=args)


def save_settings(client, study, **changes):
    shown = {field.name: field.value() for field in SettingsForm(instance=study)}
    reply = client.post(build_url("settings", study.pk), shown | changes, follow=True)
    study.refresh_from_db()
    return reply.text


@pytest.mark.parametrize("kind", ["drt", "xab"])
def test_empty_study_pages_render_and_require_maintainer(kind, as_maintainer, as_reviewer):
    as_maintainer.post(build_url("new"), {"kind": kind, "title": "Ny", "language": "SV_se"})
    study = Study.objects.get()
    assert (study.language, study.countries) == ("sv-se", [])
    steps = [step for step, form in material_forms.STEPS.items() if form.kind == kind]
    for address in [
        build_url("list"),
        *(build_url(page, study.pk) for page in PAGES),
        *(build_url("add", study.pk, step) for step in steps),
        *(build_url("table", study.pk, name) for name in ("answers", "listeners")),
    ]:
        assert as_maintainer.get(address).status_code == 200
        assert as_reviewer.get(address).status_code == 403
    assert "Add the" in as_maintainer.post(build_url("action", study.pk, "open"), follow=True).text
    assert Study.objects.get().state == "draft"


def test_query_count_is_independent_of_listener_count(as_maintainer, django_assert_num_queries):
    study = create_open_drt_study()
    pages = [
        build_url("listeners", study.pk),
        build_url("table", study.pk, "answers"),
        build_url("list"),
    ]
    complete_session_in_bulk(study)
    with CaptureQueriesContext(connection) as few:
        [as_maintainer.get(page) for page in pages]
    count = len(few)
    [complete_session_in_bulk(study) for _ in range(5)]
    with django_assert_num_queries(count):
        [as_maintainer.get(page) for page in pages]


def test_saving_the_settings_applies_the_rules_again(as_maintainer):
    study = create_open_xab_study()
    listener = complete_session_in_bulk(study, make_failing_responder("origin"))
    assert "changed for 1 listener." in save_settings(
        as_maintainer, study, accepted_origins="texas"
    )
    as_maintainer.post(build_url("override_origin", study.pk, listener.pk), {"finding": "reject"})
    assert "Not accepted by staff" in as_maintainer.get(build_url("listeners", study.pk)).text
    assert "would break it" in save_settings(as_maintainer, study, accepted_origins="")
    assert study.accepted_origins == "texas"


def test_changed_snrs_rebuild_triplets_and_invalid_settings_are_rejected(as_maintainer):
    study = factories.create_study()
    digits = factories.make_zip({f"{n}.wav": encode_wav(make_tone()) for n in range(4)})
    as_maintainer.post(build_url("add", study.pk, "digits"), {"archive": digits})
    save_settings(as_maintainer, study, hearing_snrs="−3; 1.5", countries="uk ie")
    assert set(study.recordings.filter(use="built").values_list("snr", flat=True)) == {-3, 1.5}
    assert (study.countries, study.waived) == (["GB", "IE"], [])
    assert "with a point" in save_settings(as_maintainer, study, hearing_snrs="-2,5")
    assert "exceeds the number of triplets" in save_settings(
        as_maintainer, study, hearing_pass_mark=6
    )
    assert "Not a country code: XX" in save_settings(as_maintainer, study, countries="XX")


def test_text_overrides_are_escaped_and_stored_consent_is_unchanged(as_maintainer, client):
    study = create_open_xab_study(1)
    earlier = factories.admit_listener(study)
    stale = client.get(build_url("listen", study.link)).context["setup"]["entry"] | {
        "consent": True
    }
    as_maintainer.post(
        build_url("texts", study.pk), {"consent": "<b>Jag</b> samtycker", "start": "Start"}
    )
    study.refresh_from_db()
    assert study.texts == {"consent": "<b>Jag</b> samtycker"}
    page = client.get(build_url("listen", study.link)).text
    assert "&lt;b&gt;Jag" in page
    assert "<b>Jag" not in page
    refused = client.post(build_url("start", study.link), stale, content_type="application/json")
    assert (refused.status_code, refused.json()["code"]) == (409, "stale_consent")
    assert earlier.consent_text.startswith("We store")
    assert factories.admit_listener(study).consent_text.startswith("<b>Jag")


def test_invalid_upload_or_condition_shows_form_error(as_maintainer, monkeypatch):
    study = factories.create_study()

    def post_step(step, **fields):
        return as_maintainer.post(build_url("add", study.pk, step), fields).text

    assert "Choose a file" in post_step("design", audio="raw")
    assert "holds no table" in post_step(
        "design", audio="raw", archive=factories.make_zip({"a.wav": b"1"})
    )
    assert "Opus needs a bitrate" in post_step("condition", codec="opus")
    assert "already a condition" in post_step("condition", codec="wideband")
    monkeypatch.setattr(material_forms.DigitsForm.base_fields["archive"], "limit", 10)
    assert "larger than" in post_step("digits", archive=factories.make_zip({"1.wav": b"1"}))


def test_word_pairs_end_to_end_with_external_codec(as_maintainer):
    study = factories.create_study(hearing_triplets=0)

    def post_form(page, *args, **fields):
        return as_maintainer.post(build_url(page, study.pk, *args), fields, follow=True).text

    post_form("add", "pairs", table=SimpleUploadedFile("pairs.csv", b"word 1;word 2\nbag;back\n"))
    study.refresh_from_db()
    assert Player(study.words.slug).start_round(gender="male").status_code >= 400
    assert f"/c/{study.words.slug}/" in post_form("action", "start-recording")
    player = Player(study.words.slug)
    player.start_round(gender="male")
    for prompt in player.prompts:
        player.upload_clip(
            prompt["position"], synthesise_wav(f"{prompt['text'].title()}.").read_bytes()
        )
    run_jobs()
    assert [clip.state for clip in player.get_clips()] == ["review"] * 2
    assert "No pair has a checked recording" in post_form("action", "build")
    for clip in player.get_clips():
        decide_clip(clip)
    assert "Pairs made into items: 1." in post_form("action", "build")
    run_jobs()

    export = as_maintainer.get(build_url("export", study.pk, study.conditions.get().pk))
    post_form(
        "add", "processed", name="AMR", archive=SimpleUploadedFile("a.zip", export.getvalue())
    )
    run_jobs()
    assert "The study is open" in post_form("action", "open")
    assert [condition.name for condition in study.conditions.all()] == ["Wideband", "AMR"]


def test_deleting_a_study_erases_its_files(as_maintainer):
    study = create_open_drt_study(codecs=["pcmu"])
    complete_session_in_bulk(study)
    as_maintainer.post(build_url("delete", study.pk))
    assert Study.objects.exists()
    as_maintainer.post(build_url("delete", study.pk), {"sure": "on"})
    run_jobs()
    assert not Study.objects.exists()
    assert list(store.list_files("studies/")) == []


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_demo_command_creates_playable_study_of_each_kind(db, client, capsys):
    call_command("demo_studies")
    printed = capsys.readouterr().out
    assert sorted(study.kind for study in Study.objects.all()) == ["drt", "xab"]
    for study in Study.objects.all():
        assert build_url("listen", study.link) in printed
        assert "speech is synthesised" in client.get(build_url("listen", study.link)).text
        assert find_blockers(study) == []
        listener = factories.complete_session(study, first_language="sv")
        assert (listener.stage, listener.reasons) == ("finished", [])


def test_demo_without_espeak_fails_and_creates_no_study(db, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CommandError, match="espeak-ng, which is not on PATH"):
        call_command("demo_studies")
    assert not Study.objects.exists()


def test_saving_texts_keeps_concurrent_edit(as_maintainer):
    study = factories.create_study(texts={"start": "Börja", "yes": "Ja"})
    stale_field = {"start": "Start", "initial-start": "Start"}
    edits = {"yes": "", "initial-yes": "Ja", "no": "Nej", "initial-no": "No"}
    as_maintainer.post(build_url("texts", study.pk), stale_field | edits)
    study.refresh_from_db()
    assert study.texts == {"start": "Börja", "no": "Nej"}
