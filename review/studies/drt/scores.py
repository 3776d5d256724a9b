"""Chance-corrected DRT scores from counts of correct and incorrect answers."""

from pathlib import Path

from collector.tables.reading import Row, TableError, normalise_key, read_table
from collector.tables.writing import write_csv

COUNTS = ("num_target", "num_alternative")


def compute_score(right: float, wrong: float) -> float:
    """Return the percentage correct, corrected for guessing: 0 is chance, 100 is perfect."""
    return (right - wrong) / (right + wrong) * 100


def write_scores(source: Path, target: Path) -> int:
    """Copy the table `source` to `target` with a `score` column, and return the row count."""
    table = read_table(source, required=COUNTS)
    if not table.rows:
        raise TableError(f"{table.name} has no rows below its header.")
    indices = [
        index for index, column in enumerate(table.header) if normalise_key(column) != "score"
    ]
    rows = [[*(row.values[index] for index in indices), _score_row(row)] for row in table]
    write_csv(target, [*(table.header[index] for index in indices), "score"], rows)
    return len(rows)


def _score_row(row: Row) -> float | None:
    if not any(row[column] for column in COUNTS):
        return None
    right, wrong = (row.parse_number(column) for column in COUNTS)
    for column, count in zip(COUNTS, (right, wrong), strict=True):
        if count < 0 or not count.is_integer():
            raise TableError(
                f"line {row.line}: {column} “{row[column]}” is not a non-negative integer."
            )
    return round(compute_score(right, wrong), 4) if right + wrong else None
