from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from collector.corpus.models import Clip
from collector.corpus.restore_hold import HOLD_MESSAGE, is_on_hold
from collector.operations.removal_lists import STALE_LIST_MESSAGE, load_removal_list
from collector.operations.restoring import restore_backup


class Command(MisheardCommand):
    help = (
        "Restore a backup into the database and store that the environment names. "
        "Withdrawn clips stay out, and without a current removal list no voice is served."
    )
    example = "misheard restore misheard-monday.zip --removals removed.txt"
    needs_database = False  # a new site must not get the packs

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `misheard backup` wrote")
        removal_options = parser.add_mutually_exclusive_group()
        removal_options.add_argument(
            "--removals",
            type=Path,
            action="append",
            default=[],
            metavar="FILE",
            help="a removal list, or a later backup: its withdrawn clips stay out too",
        )
        removal_options.add_argument(
            "--no-removals",
            action="store_true",
            help="confirm that no clip was withdrawn after the backup",
        )
        parser.add_argument("--replace", action="store_true", help="erase what the site holds now")

    def handle(self, *args: Any, file: Path, removals: list[Path], **options: Any) -> None:
        excluded_count = restore_backup(
            file,
            removal_lists=[load_removal_list(path) for path in removals],
            no_removals=options["no_removals"],
            replace=options["replace"],
        )
        self.stdout.write(
            f"{Clip.objects.count()} clips restored, {excluded_count} left out as withdrawn"
        )
        if is_on_hold():
            self.stdout.write(f"{STALE_LIST_MESSAGE}\n{HOLD_MESSAGE}" if removals else HOLD_MESSAGE)
