from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from collector.corpus.restore_hold import is_on_hold
from collector.errors import InputError
from collector.operations import removal_lists
from collector.reports.quantities import format_count


class Command(MisheardCommand):
    help = "Give a restored site its current removal list. The listed clips are erased."
    example = "misheard removals removed.txt"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "files",
            type=Path,
            nargs="*",
            metavar="FILE",
            help="a saved copy of /datasets/removed.txt, or a later backup",
        )
        parser.add_argument(
            "--none",
            action="store_true",
            dest="no_removals",
            help="confirm that no clip was withdrawn after the backup",
        )

    def handle(self, *args: Any, files: list[Path], no_removals: bool, **options: Any) -> None:
        if bool(files) == no_removals:
            raise InputError("Specify either a FILE or --none.")
        lists = [removal_lists.load_removal_list(path) for path in files]
        erased_count = removal_lists.apply_removal_lists(lists)
        if no_removals:
            removal_lists.end_hold()
        if is_on_hold():
            raise InputError(removal_lists.STALE_LIST_MESSAGE)
        self.stdout.write(f"The site is open. {format_count(erased_count, 'clip')} erased.")
