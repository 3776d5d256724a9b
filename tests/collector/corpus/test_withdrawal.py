import pytest
from django.apps import apps
from django.db import models

from collector.corpus import intake, storage
from collector.corpus.models import Clip, Contributor, Removal
from collector.corpus.withdrawal import get_erasers, withdraw_clips, withdraw_contributor
from collector.errors import InputError, Outage
from collector.jobs.models import Job
from collector.verification.submission import submit_clip
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.voice import synthesise_wav

# A new model goes here only when a withdrawal has nothing to erase in it.
MODELS_WITHOUT_CONTRIBUTOR_DATA = {
    "accents.Survey",
    "campaigns.PendingImport",
    "corpus.PublishedRegion",
    "corpus.Removal",
    "web.Usage",
    "corpus.RestoreHold",
    "desk.Tightening",
    "jobs.Worker",
    "listening.Condition",
    "listening.Listener",
    "listening.Pair",
    "listening.Study",
    "listening.UploadBundle",
    "releases.Copy",
    "releases.ShareLink",
    "team.Invitation",
    "verification.Panel",
}


def get_cascaded_models():
    reached, new = set(), {Contributor}
    while new:
        reached |= new
        new = {
            relation.related_model
            for model in new
            for relation in model._meta.get_fields(include_hidden=True)
            if getattr(relation, "on_delete", None) is models.CASCADE
        } - reached
    return reached


def test_withdrawal_covers_every_model():
    erased = {model for covered in get_erasers().values() for model in covered} | {Job}
    cascaded = get_cascaded_models()
    ours = {m for m in apps.get_models() if m.__module__.startswith(("collector.", "review."))}
    assert {m._meta.label for m in ours - cascaded - erased} == MODELS_WITHOUT_CONTRIBUTOR_DATA
    with_files = {
        m for m in cascaded if any(isinstance(f, models.FileField) for f in m._meta.fields)
    }
    assert with_files <= erased


@pytest.mark.django_db(transaction=True)
def test_withdrawal_retains_only_ids(make_clip):
    mine, theirs = make_clip(state="clean", heard=["x"]), make_clip()
    submit_clip(mine)
    storage.save_file(
        f"{intake.get_contributor_directory(mine.contributor_id)}left-by-a-crash.flac", b"voice"
    )
    assert withdraw_contributor(mine.contributor) == 1
    assert list(storage.store.list_files("")) == [theirs.audio.name]
    assert list(Clip.objects.all()) == [theirs]
    assert list(Contributor.objects.all()) == [theirs.contributor]
    assert list(Removal.objects.values_list("pk", flat=True)) == [mine.pk]
    assert not Job.objects.filter(key=str(mine.pk)).exists()


@pytest.mark.django_db(transaction=True)
def test_audio_is_erased_after_storage_recovers(make_clip, monkeypatch):
    def raise_outage(self, name):
        raise Outage("down")

    clip = make_clip()
    with monkeypatch.context() as patch:
        patch.setattr(storage.DirectoryStorage, "erase", raise_outage)
        withdraw_clips(Clip.objects.all())
    assert list(storage.store.list_files("")) == [clip.audio.name]
    run_jobs("erase")
    assert list(storage.store.list_files("")) == []


def test_upload_concurrent_with_withdrawal_stores_nothing(make_contributor):
    contributor = make_contributor()
    recording = intake.decode_upload(synthesise_wav(PROMPTS[0]).read_bytes())
    withdraw_contributor(contributor)
    storing = intake.store_clip(recording, contributor=contributor, prompt_text="Hello.")
    with pytest.raises(InputError, match="withdrawn"), storing:
        pass
    assert list(storage.store.list_files("")) == []
