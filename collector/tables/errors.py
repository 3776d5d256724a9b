"""File-level errors and line-level problems of a table."""

from dataclasses import dataclass

from collector.errors import InputError


class TableError(InputError):
    code = "bad_table"


@dataclass(frozen=True, order=True)
class Problem:
    """A skipped line and the reason."""

    line: int
    detail: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.detail}"
