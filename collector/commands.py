"""The base class of every `misheard` command."""

import sys
from argparse import ArgumentParser
from threading import Thread
from typing import Any

from django.core.management.base import (
    BaseCommand,
    CommandError,
    CommandParser,
    DjangoHelpFormatter,
)
from django.db import OperationalError, connection

from collector import database
from collector.errors import InputError, Outage


class _HelpFormatter(DjangoHelpFormatter):
    """Help formatter that does not wrap the example."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return text if text.startswith("example:") else super()._fill_text(text, width, indent)


class MisheardCommand(BaseCommand):
    """Command that migrates the database first, and reports input errors in one line."""

    example: str
    needs_database = True
    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }
    _from_shell = False

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(
            prog_name,
            subcommand,
            epilog=f"example:\n  {self.example}",
            formatter_class=_HelpFormatter,
        )
        if self._from_shell:
            parser.error = lambda message: _exit_with_usage_error(parser, message)  # type: ignore[method-assign]
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        self._from_shell = True
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            sys.exit(130)

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self._from_shell and self.needs_database:
                self.open_database()
            return super().execute(*args, **options)
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise CommandError(cause) from error
        except (InputError, Outage, OperationalError) as error:
            raise CommandError(" ".join(str(error).split())) from error

    def open_database(self, *, with_packs: bool = True) -> None:
        database.set_up(with_packs=with_packs)
        if connection.vendor == "sqlite":
            path = str(connection.settings_dict["NAME"])
            Thread(target=database.run_checkpoint_loop, args=[path], daemon=True).start()


def add_encoding_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", default="", help="the table's encoding, such as cp1254 (default: detected)"
    )


def _exit_with_usage_error(parser: ArgumentParser, message: str) -> Any:
    parser.exit(2, f"{parser.prog}: {message} (see --help)\n")
