from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db.models import Count
from tqdm import tqdm

from collector.commands import MisheardCommand, add_encoding_argument
from collector.corpus.models import Clip
from collector.errors import InputError
from collector.jobs.models import Worker
from collector.jobs.queue import JobSet
from collector.jobs.waiting import wait_for_jobs
from collector.verification import panels
from collector.verification.importing import import_recordings, open_source
from collector.verification.submission import are_models_ready
from prompts.lookup import get_campaign
from prompts.models import Campaign
from prompts.postcodes import has_numeric_postcodes


class Command(MisheardCommand):
    help = (
        "Add recordings to a campaign and verify them. "
        "Those that are there already are skipped, so an interrupted import can be run again."
    )
    example = "misheard import_clips recordings/manifest.tsv --campaign en"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "manifest",
            type=Path,
            help="a table with file and text, and optionally speaker, region, tier, start and end; "
            "or a NeMo manifest, a Common Voice or Hugging Face dataset, or a release",
        )
        parser.add_argument("--campaign", required=True, help="its short name, such as en")
        parser.add_argument(
            "--references", action="store_true", help="trust the texts: the clips are clean"
        )
        parser.add_argument(
            "--include-withdrawn",
            action="store_true",
            help="also add recordings that were withdrawn or erased here, if that was a mistake",
        )
        add_encoding_argument(parser)

    def handle(self, *args: Any, manifest: Path, references: bool, **options: Any) -> None:
        campaign = get_campaign(options["campaign"])
        self.problem_count = 0
        source = open_source(manifest, self.report_problem, options["encoding"])
        if source.encoding_notice:
            self.stderr.write(source.encoding_notice)
        imported = import_recordings(
            campaign,
            tqdm(source.recordings, "Importing", source.row_count, unit="clip", disable=None),
            trusted=references,
            include_withdrawn=options["include_withdrawn"],
            numeric_postcodes=has_numeric_postcodes(
                campaign, source.regions, source.region_heading
            ),
            report=self.report_problem,
        )
        if not imported.added + imported.duplicates:
            raise InputError(f"{manifest.name} has no usable row.")
        self.stdout.write(
            f"{imported.added} added, {imported.duplicates + self.problem_count} skipped"
        )
        if not references:
            self.verify_clips(campaign)
        states = Clip.objects.filter(campaign=campaign).values_list("state").annotate(Count("pk"))
        totals = ", ".join(f"{number} {state}" for state, number in sorted(states))
        self.stdout.write(f"{campaign.slug} now has {totals or 'no clips'}")

    def report_problem(self, problem: str) -> None:
        self.problem_count += 1
        tqdm.write(problem, self.stderr)

    def verify_clips(self, campaign: Campaign) -> None:
        jobs = JobSet("verify", payload__campaign=campaign.pk)
        if not (count := jobs.count()):
            return
        if not (Worker.objects.alive().exists() and are_models_ready(campaign)):
            panels.activate_panel(campaign)
        with tqdm(desc="Verifying", total=count, unit="clip", disable=None) as bar:
            failed = wait_for_jobs(jobs, lambda remaining: bar.update(count - remaining - bar.n))
        for job in failed:
            self.stderr.write(f"Clip {job.key} goes to review unverified: {job.error}")
