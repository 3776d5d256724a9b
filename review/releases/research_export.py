"""The research export: a campaign's clips with their unpublished details, for maintainers only."""

import io
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.db.models import QuerySet
from more_itertools import chunked

from collector.corpus import storage
from collector.corpus.detail_changes import DECLARED_FIELDS
from collector.corpus.models import Clip, Removal
from collector.corpus.rejections import filter_sensitive_rejections
from collector.errors import InputError
from collector.tables.writing import encode_csv
from prompts.models import Campaign
from prompts.regions import RegionIndex
from review.releases.copies import get_directory_address
from review.releases.entries import PAGE_SIZE
from review.releases.models import ResearchExport
from review.releases.speaker_metadata import assign_speaker_names
from review.releases.textgrids import Interval, align_reference, format_textgrid

LOCALITY_FIELDS = ("town", "county", "dialect_area", "latitude", "longitude")
NOTICE = """\
This is a research export from Misheard. Do not publish it or pass it on: it has localities and
details that the contributors' releases leave out. After a withdrawal, delete it and export again.

clips.csv has one row per clip. clips/ has each master recording and its Praat TextGrid.
"""


def get_exportable_clips(campaign: Campaign) -> QuerySet[Clip]:
    clips = Clip.objects.filter(campaign=campaign)
    return clips.exclude(pk__in=filter_sensitive_rejections(clips).values("pk"))


def record_export(campaign: Campaign, address: str) -> ResearchExport:
    """Create the record of an export of `campaign` to `address`.

    Call it before reading any file, so that a concurrent withdrawal marks the export outdated.
    """
    if not get_exportable_clips(campaign).exists():
        raise InputError(f"Campaign {campaign.slug} has no clips to export.", "no_clips")
    return campaign.research_exports.create(address=address)


def write_directory(campaign: Campaign, directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"--out {directory} must be a new or empty directory.", "bad_folder")
    address = get_directory_address(directory)
    export = record_export(campaign, address)
    ResearchExport.objects.filter(address=address).exclude(pk=export.pk).delete()
    (directory / "clips").mkdir(parents=True)
    directory.chmod(0o700)
    for name, content in iterate_files(export):
        (directory / name).write_bytes(content)


class _WriteBuffer(io.RawIOBase):
    """A non-seekable buffer, which makes `ZipFile` write in streaming mode."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: Any) -> int:
        self._chunks.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def stream_zip(export: ResearchExport) -> Generator[bytes]:
    buffer = _WriteBuffer()
    with ZipFile(buffer, "w") as archive:
        for name, content in iterate_files(export):
            archive.writestr(name, content)
            yield buffer.drain()
    yield buffer.drain()


def iterate_files(export: ResearchExport) -> Iterator[tuple[str, bytes]]:
    """Yield (name, content) for `export`. `clips.csv` is last, and marks completeness."""
    yield "README.txt", NOTICE.encode()
    region_index, header, rows = RegionIndex(export.campaign), [], []
    question_keys = list(export.campaign.questions.values_list("key", flat=True))
    for clip, speaker in _iterate_clips(export):
        try:
            master = storage.read_file(str(clip.audio))
        except FileNotFoundError:
            if Removal.objects.filter(pk=clip.pk).exists():
                continue
            raise
        yield f"clips/{clip.pk}.flac", master
        yield f"clips/{clip.pk}.TextGrid", _build_textgrid(clip).encode()
        record = _build_record(clip, speaker, region_index)
        record |= {f"answer_{key}": clip.contributor.answers.get(key) for key in question_keys}
        header = list(record)
        rows.append(tuple(record.values()))
    yield "clips.csv", encode_csv(header, rows)


def _iterate_clips(export: ResearchExport) -> Iterator[tuple[Clip, str]]:
    """Yield each clip with its speaker's pseudonym, paged so that no cursor stays open."""
    clips = get_exportable_clips(export.campaign).filter(recorded_at__lte=export.created_at)
    names = assign_speaker_names(export.campaign, set(clips.values_list("contributor", flat=True)))
    ids = list(clips.order_by("recorded_at").values_list("pk", flat=True))
    related = Clip.objects.select_related("contributor__published_region", "verdict")
    for page_ids in chunked(ids, PAGE_SIZE):
        for clip in related.filter(pk__in=page_ids).order_by("recorded_at"):
            yield clip, names.get(clip.contributor_id, "")


def _build_record(clip: Clip, speaker: str, region_index: RegionIndex) -> dict[str, object]:
    contributor, region = clip.contributor, clip.contributor.published_region
    locality = region_index.get_locality(contributor.prefix) if contributor.prefix else None
    return {
        "id": clip.pk,
        "file": f"clips/{clip.pk}.flac",
        "text": clip.reference,
        "prompt": clip.prompt_text,
        "kind": clip.kind,
        "standard_text": clip.spec.get_standard_text(clip.reference, clip.standard_text),
        "variants": clip.variants,
        "prompt_level": clip.tier,
        "state": clip.state,
        "verified_by": clip.decided_by,
        "recorded_at": clip.recorded_at.isoformat(timespec="seconds"),
        "duration": clip.duration,
        "sample_rate": clip.sample_rate,
        "speaker": speaker,
        "imported_as": contributor.imported_as,
        "locality": contributor.prefix,
        **{name: getattr(locality, name, None) for name in LOCALITY_FIELDS},
        "published_region": region and region.label,
        **{name: getattr(contributor, name) for name in DECLARED_FIELDS},
    }


def _build_textgrid(clip: Clip) -> str:
    """Return the TextGrid of `clip`. Without a reference, `words` has the verdict's words."""
    timed_words = clip.verdict.words if hasattr(clip, "verdict") else []
    text = clip.reference or " ".join(word["text"] for word in timed_words)
    tiers = {
        "prompt": [Interval(clip.speech_start, clip.speech_end, clip.prompt_text)],
        "reference": [Interval(clip.speech_start, clip.speech_end, clip.reference)],
        "words": align_reference(text, timed_words),
    }
    return format_textgrid(tiers, clip.duration)
