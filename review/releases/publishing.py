"""Publishing a build: on the site's download page, to S3, or to the Hugging Face Hub."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.restore_hold import require_no_hold
from collector.errors import InputError, Outage
from collector.jobs.claims import Claim
from collector.jobs.queue import enqueue
from review.releases.destinations import HubDestination, RateLimitError, S3Destination
from review.releases.documents import CHECKSUM_FILE
from review.releases.formats.parquet import PARQUET
from review.releases.freezing import ensure_current
from review.releases.models import Build, Copy, Progress, Release
from review.releases.parts import unpack_part

S3_URL_PATTERN = re.compile(
    r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9](?:/[\w-][\w.-]*)*)/?", re.ASCII
)
HUB_URL_PATTERN = re.compile(
    r"(?:hf://(?:datasets/)?|https://huggingface\.co/datasets/)(\w[\w.-]*/\w[\w.-]*)/?", re.ASCII
)


@transaction.atomic
def set_public(release: Release, *, public: bool) -> None:
    ensure_current(release)
    if public and not release.builds.filter(state=Progress.DONE).exists():
        raise InputError(f"Release {release} has no finished build to publish.", "not_built")
    Release.objects.filter(pk=release.pk).update(is_public=public)


def parse_destination(text: str, format_name: str) -> tuple[Copy.Kind, str]:
    if match := S3_URL_PATTERN.fullmatch(text.strip()):
        return Copy.Kind.S3, f"s3://{match[1]}"
    if match := HUB_URL_PATTERN.fullmatch(text.strip()):
        if format_name != PARQUET.name:
            raise InputError(f"The Hub needs format parquet, not {format_name}.", "bad_destination")
        return Copy.Kind.HUB, f"hf://datasets/{match[1]}"
    raise InputError(
        f"Destination {text!r} must be s3://bucket/prefix or hf://datasets/owner/name.",
        "bad_destination",
    )


@transaction.atomic
def publish_build(build: Build, destination: str, *, private: bool = True) -> Copy:
    """Enqueue an upload of `build` to `destination`, or resume a failed one."""
    kind, address = parse_destination(destination, build.format)
    ensure_current(build.release)
    if not Build.objects.filter(pk=build.pk, state=Progress.DONE).exists():
        raise InputError(f"Build {build.name} is not finished.", "not_built")
    if kind == Copy.Kind.S3:
        address = f"{address}/{build.name}"
    copy, _ = build.copies.exclude(state=Progress.DONE).get_or_create(
        release=build.release, build=build, kind=kind, address=address
    )
    copy.state, copy.error, copy.private = Progress.RUNNING, "", private
    copy.save(update_fields=["state", "error", "private"])
    enqueue("release_publish", copy.pk)
    return copy


def mark_copy_failed(copy_id: str, error: str) -> None:
    _filter_running_copy(copy_id).update(state=Progress.FAILED, error=error)


def _filter_running_copy(copy_id: object) -> QuerySet[Copy]:
    return Copy.objects.filter(pk=str(copy_id), state=Progress.RUNNING)


def run_slice(claim: Claim) -> None:
    """Upload until done, withdrawn, rate-limited, or `claim.checkpoint()` ends the slice."""
    running = _filter_running_copy(claim.key)
    copy = running.select_related("release__campaign", "build").first()
    if copy is None or copy.build is None:
        return
    require_no_hold()
    if copy.build.state != Progress.DONE:  # an upgrade is rewriting its documents
        error_type = Outage if copy.build.state == Progress.RUNNING else InputError
        raise error_type(f"Build {copy.build.name} is not finished.")
    destination = HubDestination(copy) if copy.kind == Copy.Kind.HUB else S3Destination(copy)
    try:
        with destination.translate_errors():
            destination.start_upload()
            _save_progress(copy, claim)
            if not _upload_parts(copy, copy.build, destination, claim):
                return
            destination.finish_upload(copy.build)
    except RateLimitError as error:
        _save_progress(copy, claim)
        claim.postpone(str(error), error.delay_seconds)
        return
    with claim.atomic():
        running.update(state=Progress.DONE)


def _upload_parts(
    copy: Copy, build: Build, destination: HubDestination | S3Destination, claim: Claim
) -> bool:
    """Upload the files after `copy.files_done`. Return False if a withdrawal stopped `copy`."""
    running, file_offset = _filter_running_copy(copy.pk), 0
    for part in build.parts.all():
        # SHA256SUMS is uploaded last, so that its presence implies completeness.
        names = sorted(part.checksums, key=lambda name: (name == CHECKSUM_FILE, name))
        pending_names = names[max(0, copy.files_done - file_offset) :]
        file_offset += len(names)
        if not pending_names:
            continue
        with TemporaryDirectory(prefix="misheard-release-") as directory:
            unpack_part(part.name, Path(directory))
            for file_count in destination.upload_files(Path(directory), pending_names):
                copy.files_done += file_count
                if not running.exists():
                    return False
                claim.checkpoint(lambda: _save_progress(copy, claim))
        _save_progress(copy, claim)
    return running.exists()


def _save_progress(copy: Copy, claim: Claim) -> None:
    with claim.atomic():
        _filter_running_copy(copy.pk).update(
            files_done=copy.files_done, pull_request=copy.pull_request
        )
