from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from collector.commands import MisheardCommand, add_encoding_argument
from prompts.lookup import get_campaign
from prompts.region_import import import_from_geonames, import_from_url, import_regions


class Command(MisheardCommand):
    help = (
        "Give a campaign's postcode prefixes their places, from a GeoNames postal file or a table "
        "with the columns prefix, latitude and longitude."
    )
    example = (
        "misheard import_regions --campaign sv\n  misheard import_regions DE.zip --campaign de"
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "source", nargs="?", help="a file or web address (default: the country's at GeoNames)"
        )
        parser.add_argument("--campaign", required=True, help="the campaign's slug")
        add_encoding_argument(parser)

    def handle(self, *, source: str | None, campaign: str, **options: Any) -> None:
        target = get_campaign(campaign)
        if source is None:
            result = import_from_geonames(target)
        elif source.startswith(("https://", "http://")):
            result = import_from_url(target, source, options["encoding"])
        else:
            result = import_regions(target, Path(source), encoding=options["encoding"])
        if result.encoding_notice:
            self.stderr.write(result.encoding_notice)
        for problem in result.problems:
            self.stderr.write(str(problem))
        self.stdout.write(result.summary)
