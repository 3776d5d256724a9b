from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from collector.commands import MisheardCommand, add_encoding_argument
from collector.errors import InputError
from prompts.lookup import get_campaign
from prompts.prompt_import import import_prompts, read_prompts


class Command(MisheardCommand):
    help = "Add prompts from a text, CSV, TSV or xlsx file with the columns text and tier."
    example = "misheard import_prompts prompts.xlsx --campaign sv"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--campaign", required=True, help="the campaign's slug")
        parser.add_argument("--tier", type=int, help="for rows that give none; 1 is the easiest")
        add_encoding_argument(parser)

    def handle(self, *, file: Path, campaign: str, tier: int | None, **options: Any) -> None:
        table = read_prompts(file, encoding=options["encoding"])
        if table.encoding_notice:
            self.stderr.write(table.encoding_notice)
        plan = import_prompts(
            get_campaign(campaign), table, level=tier, image_directory=file.parent
        )
        if not plan.new and not plan.duplicates:
            raise InputError(f"{file.name} has no usable row. First error: {plan.problems[0]}")
        for problem in plan.problems:
            self.stderr.write(str(problem))
        self.stdout.write(plan.summary)
