"""The background job that measures a release's vowels."""

from typing import TYPE_CHECKING
from uuid import UUID

from django.db import transaction
from django.db.models import Avg, Count, F, Min, QuerySet

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.errors import Outage
from collector.jobs.claims import Claim
from collector.jobs.queue import enqueue
from collector.speech.phonetics import extra
from review.accents.models import MeasuredVowel, Measurement, Survey
from review.releases.models import Entry, Progress, Release

if TYPE_CHECKING:
    from review.accents.clips import Measurer

BATCH_SIZE = 200


def get_clean_entries(release: Release) -> QuerySet[Entry]:
    """Return the clean entries of `release`; alignment requires an exact reference."""
    return release.entries.filter(configuration="clean")


@transaction.atomic
def start_survey(release: Release, *, pronunciations: str = "", phoneme_model: str = "") -> None:
    """Enqueue vowel measurement of the unprocessed and previously skipped clips of `release`."""
    extra.require_installed()
    settings = {"pronunciations": pronunciations, "phoneme_model": phoneme_model}
    # Lock the job before its rows, in the same order as a committing worker.
    enqueue("survey", release.pk)
    Survey.objects.update_or_create(
        release=release, defaults={"state": Progress.RUNNING, "error": "", **settings}
    )
    Measurement.objects.filter(entry__release=release).exclude(reason="").delete()


def run_slice(claim: Claim) -> None:
    surveys = Survey.objects.filter(pk=int(claim.key), release__state=Release.State.READY)
    if not (survey := surveys.select_related("release__campaign").first()):
        return
    pending = get_clean_entries(survey.release).filter(measurement=None).select_related("clip")
    # Resume after the previous slice, to avoid rescanning measured entries.
    after = claim.payload.get("after", 0)
    entries = list(pending.filter(pk__gt=after).order_by("pk")[:BATCH_SIZE])
    if not entries:
        words = _select_chart_words(survey.release)
        with claim.atomic():
            # A concurrent start_survey may have reset skipped entries.
            if not pending.exists():
                surveys.update(state=Progress.DONE, words=words)
            else:
                claim.requeue({})
        return

    with claim.suspend_limits():
        measurer = _load_measurer(survey)
    for entry in entries:
        _measure_entry(claim, entry, measurer)
        claim.checkpoint(after=entry.pk)
    claim.requeue({"after": entry.pk})


def normalise_speaker(vowels: QuerySet[MeasuredVowel]) -> None:
    """Set one speaker's normalised formants, or clear them if `vowels` are too few."""
    from collector.speech.phonetics.vowels import compute_speaker_scale

    if scale := compute_speaker_scale(list(vowels.all())):
        vowels.update(
            f1_z=(F("f1") - scale.mean[0]) / scale.std[0],
            f2_z=(F("f2") - scale.mean[1]) / scale.std[1],
        )
    else:
        vowels.update(f1_z=None, f2_z=None)


def get_speaker_vowels(release_id: int, contributor_id: UUID) -> QuerySet[MeasuredVowel]:
    clips = Clip.objects.filter(contributor=contributor_id)
    entries = Entry.objects.filter(clip__in=clips).values_list("pk", "release")
    return MeasuredVowel.objects.filter(
        entry__in=[pk for pk, entry_release_id in entries if entry_release_id == release_id]
    )


def _load_measurer(survey: Survey) -> Measurer:
    extra.require_installed()
    from collector.speech.phonetics.dictionary import parse_pronunciations
    from collector.speech.phonetics.utterances import UtteranceAnalyser
    from collector.speech.recognisers import HubUnreachableError
    from review.accents.clips import load_measurer

    added = parse_pronunciations(survey.pronunciations.splitlines())
    phonetician = UtteranceAnalyser(survey.release.campaign.language, added, survey.phoneme_model)
    try:
        return load_measurer(phonetician, has_textgrids=False)
    except HubUnreachableError as error:
        raise Outage(error.detail) from error


def _measure_entry(claim: Claim, entry: Entry, measurer: Measurer) -> None:
    from review.accents.clips import ClipInput, Reason

    try:
        reading = measurer(
            ClipInput(storage.read_file(str(entry.clip.audio.name)), entry.text)
        ).reading
    except FileNotFoundError:
        reading = Reason("no_file", "the recording is not in storage")
    with claim.atomic():
        # The lock blocks a withdrawal until these rows are committed and erasable.
        if not Clip.objects.select_for_update().filter(pk=entry.clip_id).exists():
            return
        if isinstance(reading, Reason):
            Measurement.objects.create(entry=entry, reason=reading.detail)
        else:
            Measurement.objects.create(entry=entry)
            MeasuredVowel.objects.bulk_create(
                MeasuredVowel(
                    entry=entry,
                    name=v.name[:100],
                    label=v.label[:20],
                    duration=v.duration,
                    f1=v.f1,
                    f2=v.f2,
                )
                for v in reading.reliable_vowels
            )
        if _is_speaker_complete(entry):
            normalise_speaker(get_speaker_vowels(entry.release_id, entry.clip.contributor_id))


def _is_speaker_complete(entry: Entry) -> bool:
    clips = Clip.objects.filter(contributor=entry.clip.contributor_id)
    pending = Entry.objects.filter(clip__in=clips, configuration="clean", measurement=None)
    # Filtering by release would make SQLite scan all of its entries.
    return entry.release_id not in pending.values_list("release", flat=True)


def _select_chart_words(release: Release) -> list[str]:
    from review.accents.plots import VowelStatistics, select_chart_words

    uses = (
        MeasuredVowel.objects.filter(entry__release=release, f1_z__isnull=False)
        .values_list("name")
        .annotate(Min("label"), Count("entry__speaker", distinct=True), Avg("duration"))
    )
    return select_chart_words(VowelStatistics(*use) for use in uses)
