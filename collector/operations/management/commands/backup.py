from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.operations.backups import write_backup


class Command(MisheardCommand):
    help = "Write the database and every stored file to one zip file. The site can keep running."
    example = "misheard backup /backups/misheard-monday.zip"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip file to create")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        clip_count, missing_ids = write_backup(file)
        self.stdout.write(f"{clip_count} clips backed up to {file}")
        if missing_ids:
            raise InputError(f"The store has no audio for these clip ids: {', '.join(missing_ids)}")
