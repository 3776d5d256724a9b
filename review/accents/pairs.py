"""Read the table of reference and candidate pairs."""

from dataclasses import dataclass, field
from pathlib import Path

from collector.tables.errors import Problem, TableError
from collector.tables.manifests import resolve_file
from collector.tables.reading import Row, read_table

OPTIONAL = ("system", "rank", "candidate_text", "reference_speaker", "candidate_speaker")
ALIASES = {
    "reference": ("reference_file", "ref"),
    "candidate": ("candidate_file",),
    "text": ("reference_text", "sentence", "transcript", "prompt"),
}
MAX_PAIRS = 200_000


@dataclass(frozen=True)
class Side:
    """One recording of a pair. `path` is None if the file does not exist."""

    file: str
    path: Path | None
    text: str
    speaker: str


@dataclass(frozen=True)
class Pair:
    line: int
    reference: Side
    candidate: Side
    system: str


@dataclass
class Pairs:
    rows: list[Pair] = field(default_factory=list)
    ranks: dict[str, float] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def read_pairs(path: Path) -> Pairs:
    table = read_table(
        path,
        required=("reference", "candidate", "text"),
        optional=OPTIONAL,
        aliases=ALIASES,
        lenient=True,
        max_rows=MAX_PAIRS,
    )
    if not table.rows:
        cause = table.problems[0] if table.problems else "there are no pairs in it."
        raise TableError(f"{table.name}: {cause}")
    pairs = Pairs(problems=table.problems)
    located: dict[str, Path | None] = {}
    spellings: dict[str, str] = {}

    def parse_side(row: Row, role: str, text: str) -> Side:
        file = row[role]
        if file not in located:
            try:
                located[file] = resolve_file(file, path.parent).resolve()
            except TableError:
                located[file] = None
        return Side(file, located[file], text, row[f"{role}_speaker"])

    for row in table:
        if not row["candidate"] and not row["text"]:  # for example, a totals row
            pairs.problems.append(Problem(row.line, "it has no candidate and no text"))
            continue
        rank = row.parse_number("rank") if row["rank"] else None
        system = row["system"] or ("" if rank is None else f"rank {rank:g}")
        system = spellings.setdefault(" ".join(system.casefold().split()), system)
        if rank is not None and pairs.ranks.setdefault(system, rank) != rank:
            raise TableError(
                f"{table.name}, line {row.line}: “{system}” has rank {rank:g} here and "
                f"{pairs.ranks[system]:g} above. A system has one rank."
            )
        reference = parse_side(row, "reference", row["text"])
        candidate = parse_side(row, "candidate", row["candidate_text"] or row["text"])
        pairs.rows.append(Pair(row.line, reference, candidate, system))
    return pairs
