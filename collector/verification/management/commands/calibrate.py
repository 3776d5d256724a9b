from argparse import ArgumentParser
from typing import Any

from django.db import transaction
from tqdm import tqdm

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.jobs.queue import JobSet
from collector.parallel import map_in_threads
from collector.speech.decision import parameters
from collector.speech.recognisers import load_recogniser
from collector.verification import calibration, panels
from collector.verification.models import Panel
from prompts.lookup import get_campaign


class Command(MisheardCommand):
    help = (
        "Set a campaign's threshold for its own panel, from its reviewed clips and misreadings "
        "simulated on them, and show the trade-off. Clips that were tried before are not redone."
    )
    example = "misheard calibrate en --bound 0.01"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("campaign", help="its short name, such as en")
        parser.add_argument(
            "--bound",
            type=float,
            default=calibration.DEFAULT_BOUND,
            help="the share of one-word misreadings that may be accepted (default: %(default)s)",
        )
        parser.add_argument("--dry-run", action="store_true", help="show it, but change nothing")

    def handle(self, *args: Any, bound: float, dry_run: bool, **options: Any) -> None:
        campaign = get_campaign(options["campaign"])
        calibration.compute_calibration(campaign, bound)  # validates `bound` early
        if (
            clip_count := calibration.get_confirmed_clips(campaign).count()
        ) < parameters.MIN_CALIBRATION_CLIPS:
            raise InputError(calibration.describe_clip_shortage(clip_count))
        panel = panels.activate_panel(campaign)
        if len(panel.recognisers) < 2:
            raise InputError(f"Calibration needs 2 recognisers; the panel has {panel.recognisers}.")
        recognisers = [load_recogniser(name, revision=revision) for name, revision in panel.members]
        clips, other_texts = (
            calibration.sample_clips_without_trial(campaign),
            calibration.sample_references(campaign),
        )
        trials = map_in_threads(
            lambda clip: calibration.build_trial(clip, recognisers, other_texts), clips
        )
        for trial in tqdm(trials, "Simulating misreadings", len(clips), unit="clip", disable=None):
            with transaction.atomic():
                _require_same_revisions(panel)
                calibration.save_trial(trial)
        result = calibration.compute_calibration(campaign, bound)
        self.stdout.write(result.format_table())
        if dry_run:
            return
        with transaction.atomic():
            _require_same_revisions(panel)
            calibration.apply_calibration(panel, result)
            if result.threshold is not None:
                JobSet("calibrate", key=campaign.pk).cancel()
        self.stdout.write(panel.notice)


def _require_same_revisions(panel: Panel) -> None:
    """Lock the panel's row, and raise if its models were replaced after `panel` was read."""
    current = Panel.objects.select_for_update().filter(pk=panel.pk).first()
    if current is None or current.revisions != panel.revisions:
        raise InputError("The panel's model revisions changed during calibration. Run it again.")
