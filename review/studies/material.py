"""Adding and replacing a study's recordings. A job builds their stimuli afterwards."""

import io
import uuid
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.corpus.rejections import filter_sensitive_rejections
from collector.corpus.withdrawal import erase_files
from collector.errors import InputError
from collector.jobs.queue import enqueue
from collector.speech.audio.decoding import MAX_BYTES
from collector.studies import screening
from collector.studies.models import Condition, Listener, Recording, Stimulus, Study, UploadBundle
from collector.studies.speaker_regions import SpeakerRegions
from review.studies.uploads import parse_gender

WORD_USES = (Recording.Use.WORD, Recording.Use.PREPARED)
# Small enough to download again when a preempted job resumes.
MAX_BUNDLE_BYTES = 8 * 2**20


def build_pending_stimulus(
    study: Study, recording: Recording, condition: Condition | None
) -> Stimulus:
    key = f"{study.directory}/stimuli/{uuid.uuid4().hex}.flac"
    return Stimulus(recording=recording, condition=condition, key=key)


class RecordingBatch:
    """Unsaved recordings of a study, deduplicated by source file or clip."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.entries: list[tuple[Recording, Path | None]] = []
        self._recordings_by_source: dict[Path | Clip, Recording] = {}
        self._regions: dict[int, SpeakerRegions] = {}
        self._speakers: dict[uuid.UUID, str] = {}

    def add_recording(
        self, source: Path | Clip | None, use: str, name: str, **details: object
    ) -> Recording:
        if source in self._recordings_by_source:
            return self._recordings_by_source[source]
        recording = Recording(study=self.study, use=use, name=name[-255:], **details)
        if isinstance(source, Clip):
            self._copy_speaker_metadata(recording, source)
        if source is not None:
            self._recordings_by_source[source] = recording
        self.entries.append((recording, source if isinstance(source, Path) else None))
        return recording

    def _copy_speaker_metadata(self, recording: Recording, clip: Clip) -> None:
        if clip.campaign_id not in self._regions:
            self._regions[clip.campaign_id] = SpeakerRegions(clip.campaign)
        recording.clip = clip
        # A contributor's id is private, and a study's tables get published.
        pseudonym = f"speaker {len(self._speakers) + 1}"
        recording.speaker = self._speakers.setdefault(clip.contributor_id, pseudonym)
        recording.gender = recording.gender or parse_gender(clip.contributor.gender)
        recording.region = recording.region or self._regions[clip.campaign_id].get_clip_region(clip)


def has_test_listeners(study: Study) -> bool:
    """Return whether a non-preview listener of `study` has reached the `TRIALS` stage."""
    stages = (Listener.Stage.TRIALS, Listener.Stage.FINISHED)
    return study.listeners.filter(preview=False, stage__in=stages).exists()


def lock_for_editing(study: Study, *, allow_listeners: bool = False) -> Study:
    """Lock and return `study`. Raise if it is open or, unless `allow_listeners`, has listeners."""
    study = Study.objects.select_for_update().get(pk=study.pk)
    if study.state == Study.State.OPEN:
        raise InputError(f"Close the study “{study}” before changing its audio.", "open", 409)
    if not allow_listeners and has_test_listeners(study):
        raise InputError(f"“{study}” has listeners, so its audio cannot be replaced.", "heard", 409)
    study.listeners.filter(preview=True).delete()
    return study


@contextmanager
def store_bundles(study: Study, files: Mapping[Path, Stimulus]) -> Iterator[None]:
    """Store `files` as zip bundles, then open the transaction that saves their stimuli."""
    groups: list[list[Path]] = []
    remaining_bytes = 0
    for path in files:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"{path.name} is larger than {MAX_BYTES >> 20} MB.", "too_large")
        if size >= remaining_bytes:
            groups.append([])
            remaining_bytes = MAX_BUNDLE_BYTES
        groups[-1].append(path)
        remaining_bytes -= size
    bundles = [
        UploadBundle(study=study, key=f"{study.directory}/{uuid.uuid4().hex}.zip") for _ in groups
    ]
    try:
        for bundle, group in zip(bundles, groups, strict=True):
            buffer = io.BytesIO()
            with zipfile.ZipFile(buffer, "w") as archive:
                for path in group:
                    archive.writestr(files[path].key, path.read_bytes())
                    files[path].bundle = bundle
            storage.save_file(bundle.key, buffer.getvalue())
        with transaction.atomic():
            # Lock the job before the study, in the same order as a committing worker.
            enqueue("stimuli", study.pk)
            UploadBundle.objects.bulk_create(bundles)
            yield
    except InputError:
        erase_files([bundle.key for bundle in bundles])
        raise


@contextmanager
def replace_recordings(batch: RecordingBatch, uses: Collection[str]) -> Iterator[None]:
    """Replace the recordings whose use is in `uses` with `batch`.

    The body runs in the same transaction, and creates the rows that reference the recordings.
    """
    study = batch.study
    recordings = [recording for recording, _ in batch.entries]
    stimuli = [build_pending_stimulus(study, recording, None) for recording in recordings]
    files = {
        path: stimulus for (_, path), stimulus in zip(batch.entries, stimuli, strict=True) if path
    }
    with store_bundles(study, files):
        # Lock clips before the study, in the same order as an erasure.
        clip_ids = [recording.clip_id for recording in recordings if recording.clip_id]
        clips = Clip.objects.filter(pk__in=clip_ids)
        if len(clips.select_for_update().order_by("pk")) < len(clip_ids):
            raise InputError("A selected clip has been withdrawn. Try again.", "withdrawn", 409)
        if clip := filter_sensitive_rejections(clips).first():
            raise InputError(f"Clip {clip.pk} has been rejected. Try again.", "rejected", 409)
        lock_for_editing(study)
        delete_recordings(study.recordings.filter(use__in=uses))
        Recording.objects.bulk_create(recordings, batch_size=500)
        Stimulus.objects.bulk_create(stimuli, batch_size=500)
        if set(uses) & set(WORD_USES):
            Study.objects.filter(pk=study.pk).update(spectrum=[])
            study.listeners.filter(condition__codec=Condition.Codec.EXTERNAL).update(condition=None)
            study.conditions.filter(codec=Condition.Codec.EXTERNAL).delete()
            for condition in study.conditions.all():
                add_stimuli(condition)
        yield


def add_stimuli(condition: Condition) -> None:
    study = condition.study
    if not condition.is_clean:
        words = study.recordings.filter(use__in=WORD_USES)
        stimuli = [build_pending_stimulus(study, word, condition) for word in words]
        Stimulus.objects.bulk_create(stimuli, batch_size=500)


def delete_recordings(recordings: QuerySet[Recording]) -> None:
    keys = Stimulus.objects.filter(recording__in=recordings).values_list("key", flat=True)
    erase_files(list(keys))
    screening.preserve_check_outcomes(recordings)
    recordings.delete()
