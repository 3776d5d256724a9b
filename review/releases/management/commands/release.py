from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from tqdm import tqdm

from collector.commands import MisheardCommand
from collector.corpus.restore_hold import require_no_hold
from collector.errors import InputError
from collector.jobs.queue import JobSet
from collector.jobs.waiting import wait_for_jobs
from collector.reports.quantities import format_count, format_duration
from prompts.lookup import get_campaign
from prompts.models import Campaign
from review.releases import building, card_text, freezing, publishing, reissuing
from review.releases.copies import get_outdated_copies, get_outdated_exports
from review.releases.coverage import UndecidedClipsError, parse_cutoff
from review.releases.entries import DamagedClipError
from review.releases.exporting import export_release, validate_output_directory
from review.releases.formats import DEFAULT_FORMAT, FORMATS
from review.releases.models import Build, Release
from review.releases.spelling import find_inconsistent_spellings
from review.releases.splits import parse_shares

SITE_DESTINATION = "site"
MAX_SPELLING_GROUPS = 20


class Command(MisheardCommand):
    help = "Freeze a version of a campaign's dataset, or write a frozen one again."
    example = "misheard release sv 1.0 --out sv-1.0"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("campaign", metavar="CAMPAIGN")
        parser.add_argument("version_name", metavar="VERSION", help="such as 1.0")
        parser.add_argument("--out", metavar="DIR", type=Path, required=True)
        parser.add_argument(
            "--format",
            type=lambda name: "".join(filter(str.isalpha, name.lower())),
            choices=list(FORMATS),
            default=DEFAULT_FORMAT,
            help="default: %(default)s",
        )
        parser.add_argument(
            "--masters", action="store_true", help="the lossless masters instead of 16 kHz"
        )
        parser.add_argument(
            "--publish",
            metavar="WHERE",
            action="append",
            default=[],
            help=f"also publish to {SITE_DESTINATION} (the download page), s3://bucket/prefix or "
            "hf://datasets/owner/name; may be repeated",
        )
        parser.add_argument(
            "--public-repository",
            action="store_true",
            help="the Hub repository is public, or is to be created as public (private)",
        )
        new = parser.add_argument_group("when the version is new")
        new.add_argument(
            "--cutoff", default="", help="cover the clips recorded up to this date or time (now)"
        )
        new.add_argument(
            "--allow-undecided",
            action="store_true",
            help="leave undecided clips out, and say so on the card",
        )
        new.add_argument(
            "--splits",
            default="",
            help="train/validation/test, such as 80/10/10 (as before, or else test only)",
        )
        new.add_argument(
            "--hold-out-prompts",
            action="store_true",
            help="drop clips so that test shares no prompt with train (as before without --splits)",
        )
        new.add_argument("--publisher", default="", help="the author in the citation")

    def handle(self, *args: Any, **options: Any) -> None:
        require_no_hold()
        campaign, directory = get_campaign(options["campaign"]), options["out"]
        format_name, masters = options["format"], options["masters"]
        freeze_options = freezing.FreezeOptions(
            cutoff=parse_cutoff(options["cutoff"]),
            allow_undecided=options["allow_undecided"],
            shares=parse_shares(options["splits"]),
            publisher=options["publisher"],
            hold_out_prompts=options["hold_out_prompts"],
        )
        validate_output_directory(directory)
        for destination in set(options["publish"]) - {SITE_DESTINATION}:
            publishing.parse_destination(destination, format_name)
        reissuing.reissue_pending(campaign)  # the version asked for may be a reissue
        release = freezing.find_release(campaign, options["version_name"])
        is_new = release is None
        if release is None:
            release = self._freeze_release(campaign, options["version_name"], freeze_options)
        try:
            freezing.ensure_current(release)
            if not is_new:
                _ensure_same_options(release, freeze_options)
            with tqdm(total=release.clip_count, unit="clip", disable=None, leave=False) as bar:
                export_release(release, format_name, directory, masters, bar.update)
        except reissuing.WithdrawnError as error:
            raise _build_successor_error(release, error) from error
        except BaseException as error:
            if is_new or isinstance(error, DamagedClipError):
                freezing.discard_release(release)
            raise
        self._print_summary(release, directory)
        if options["publish"]:
            build = building.request_build(release, format_name, masters=masters)
            self._publish_build(build, options["publish"], private=not options["public_repository"])

    def _freeze_release(
        self, campaign: Campaign, version: str, freeze_options: freezing.FreezeOptions
    ) -> Release:
        try:
            release = freezing.freeze_release(campaign, version, freeze_options)
        except UndecidedClipsError as error:
            advice = "No earlier cut-off is complete. Review them"
            if error.complete_cutoff:
                cutoff = timezone.localtime(error.complete_cutoff).isoformat()
                advice = f"Review them, take the latest complete cut-off with --cutoff {cutoff}"
            raise InputError(f"{error} {advice}, or override with --allow-undecided.") from error
        groups = find_inconsistent_spellings(campaign, release.cutoff)
        for group in groups[:MAX_SPELLING_GROUPS]:
            forms = ", ".join(f"{form} ({clip_count})" for form, clip_count in group)
            self._print_warning(f"Spelled inconsistently: {forms}")
        if len(groups) > MAX_SPELLING_GROUPS:
            self._print_warning(
                f"The Releases page lists {len(groups) - MAX_SPELLING_GROUPS} more spellings."
            )
        return release

    def _publish_build(self, build: Build, destinations: list[str], *, private: bool) -> None:
        """Publish from a build in the site's storage, so that uploads are resumable."""
        release = build.release
        clips_done = release.builds.filter(pk=build.pk).values_list("clips_done", flat=True)
        _wait_for_job("release_build", build.pk, clips_done, "clip")
        for destination in destinations:
            if destination == SITE_DESTINATION:
                publishing.set_public(release, public=True)
                self.stdout.write(f"Published at {settings.SITE_URL}{release.public_url}")
                continue
            copy = publishing.publish_build(build, destination, private=private)
            files_done = release.copies.filter(pk=copy.pk).values_list("files_done", flat=True)
            _wait_for_job("release_publish", copy.pk, files_done, "file")
            freezing.ensure_current(release)
            self.stdout.write(f"Published to {copy.address}")

    def _print_summary(self, release: Release, directory: Path) -> None:
        about = release.about
        for name, size in sorted(about["configurations"].items()):
            self.stdout.write(
                f"{about['language']}-{name}: {format_count(size['clips'], 'clip')}, "
                f"{format_count(size['speakers'], 'speaker')}, {format_duration(size['hours'])}"
            )
        self.stdout.write(
            "\n".join([*card_text.describe_changes(about), f"Wrote {release} to {directory}"])
        )
        if warning := card_text.describe_incompleteness(about):
            self._print_warning(warning)
        if empty_splits := about["shares"].keys() - about["configurations"]["raw"]["splits"].keys():
            self._print_warning(
                f"No speaker is left for {' or '.join(sorted(empty_splits))}. Speakers keep their "
                "split from earlier versions, and those who were ever in test stay there."
            )
        if "prompt_hold_out" in about:
            self._print_warning(card_text.describe_overlap(about))
        if left_out := about["left_out"]["other_licence"]:
            self._print_warning(
                f"Left out, as their contributors agreed to another licence: {left_out:,}"
            )
        for export in get_outdated_exports():
            self._print_warning(f"Research export with withdrawn data: {export.address}")
        for copy in get_outdated_copies():
            self._print_warning(f"Still holds withdrawn clips of {copy.release}: {copy.address}")

    def _print_warning(self, line: str) -> None:
        self.stderr.write(line, style_func=str)


def _wait_for_job(kind: str, key: object, progress: QuerySet[Any, int], unit: str) -> None:
    with tqdm(unit=unit, disable=None, leave=False) as bar:
        job = JobSet(kind, key=key)
        for failed in wait_for_jobs(job, lambda _: bar.update((progress.first() or 0) - bar.n)):
            raise InputError(failed.error)


def _ensure_same_options(release: Release, options: freezing.FreezeOptions) -> None:
    about = release.about
    conflicts = {
        "--cutoff": options.cutoff and min(options.cutoff, release.frozen_at) != release.cutoff,
        "--splits": options.shares and options.shares != about["shares"],
        "--publisher": options.publisher.split() not in ([], about["publisher"].split()),
        "--hold-out-prompts": options.hold_out_prompts and "prompt_hold_out" not in about,
    }
    if names := [name for name, is_conflict in conflicts.items() if is_conflict]:
        raise InputError(
            f"{release} was frozen with another value of "
            f"{', '.join(names)}. Omit the option to write it again, or "
            "specify a new version."
        )


def _build_successor_error(release: Release, error: InputError) -> InputError:
    reissuing.reissue_pending(release.campaign)
    release.refresh_from_db()
    successor = reissuing.get_latest_reissue(release)
    if successor is None:
        return InputError(f"{error} None of its clips is left.")
    return InputError(f"{error} It is reissued without their clips: release {successor} instead.")
