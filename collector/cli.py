"""The `misheard` command, which is also `python manage.py`."""

import os
import sys

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "collector.settings")
    # Thread pools already use every core, so OpenBLAS's threads would oversubscribe them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
        sys.stdout.write(format_command_list())
    else:
        execute_from_command_line(sys.argv)


def format_command_list() -> str:
    """Return the help text that lists Misheard's commands and omits Django's."""
    django.setup()
    summaries = {
        name: load_command_class(app, name).help.partition(". ")[0].rstrip(".")
        for name, app in sorted(get_commands().items())
        if app.partition(".")[0] in ("collector", "prompts", "review")
    }
    lines = "".join(f"  {name:<16}{summary}\n" for name, summary in summaries.items())
    return (
        f"usage: misheard COMMAND [--help]\n\n{lines}\n"
        "Start with `misheard serve`. `misheard help --commands` also lists Django's commands.\n"
    )
