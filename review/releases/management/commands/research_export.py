from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from collector.corpus.restore_hold import require_no_hold
from prompts.lookup import get_campaign
from review.releases.research_export import write_directory


class Command(MisheardCommand):
    help = "Write a campaign's clips with all details and Praat TextGrids. Not for publication."
    example = "misheard research_export sv --out sv-research"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("campaign", metavar="CAMPAIGN")
        parser.add_argument("--out", metavar="DIR", type=Path, required=True)

    def handle(self, *args: Any, **options: Any) -> None:
        require_no_hold()
        write_directory(get_campaign(options["campaign"]), options["out"])
        self.stdout.write(f"Wrote {options['out']}. It has localities: do not publish it.")
