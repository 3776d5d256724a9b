"""Agreement between each measure and the listeners of an XAB study."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from collector.errors import InputError
from collector.stats.intervals import Estimate, compute_wilson_interval
from collector.tables.errors import TableError
from collector.tables.reading import normalise_key, read_table
from review.accents.clips import Reason
from review.accents.comparison import Comparison, Result
from review.accents.measures import Measure
from review.accents.pairs import Pair


@dataclass(frozen=True)
class Trial:
    x: str
    a: str
    b: str
    chose_a: int
    chose_b: int


@dataclass(frozen=True)
class Agreement:
    """A measure's agreement with listeners, over trials with no tie in the measure or the vote."""

    trials: int
    with_majority: Estimate
    with_answers: float


def read_answers(path: Path) -> list[Trial]:
    """Read a study's answers CSV, without attention checks and excluded listeners."""
    table = read_table(path, required=("x", "a", "b", "choice"), optional=("role", "included"))
    votes: Counter[tuple[str, str, str, str]] = Counter()
    for row in table:
        if normalise_key(row["role"]) not in ("", "test") or normalise_key(row["included"]) in (
            "no",
            "false",
            "0",
        ):
            continue
        if normalise_key(row["choice"]) not in ("a", "b"):
            raise TableError(f"{table.name}, line {row.line}: the choice must be a or b.")
        votes[row["x"], row["a"], row["b"], normalise_key(row["choice"])] += 1
    trials = dict.fromkeys(vote[:3] for vote in votes)
    return [Trial(*trial, votes[*trial, "a"], votes[*trial, "b"]) for trial in trials]


def locate_trials(trials: Sequence[Trial], pairs: Sequence[Pair]) -> list[tuple[Trial, int, int]]:
    """Return each trial with the indices of (X, A) and (X, B) in `pairs`.

    Files are matched by path, or by an unambiguous path suffix.
    """
    pairs_by_suffix: dict[tuple[str, str], set[tuple[str, str]]] = {}
    index = {
        (pair.reference.file, pair.candidate.file): position for position, pair in enumerate(pairs)
    }
    for files in index:
        for x in _get_path_suffixes(files[0]):
            for candidate in _get_path_suffixes(files[1]):
                pairs_by_suffix.setdefault((x, candidate), set()).add(files)

    def find_index(x: str, candidate: str) -> int | None:
        if (x, candidate) in index:
            return index[x, candidate]
        options = (
            pairs_by_suffix.get((x_suffix, candidate_suffix))
            for x_suffix in _get_path_suffixes(x)
            for candidate_suffix in _get_path_suffixes(candidate)
        )
        matches = next(filter(None, options), set())
        return index[next(iter(matches))] if len(matches) == 1 else None

    located = [
        (trial, find_index(trial.x, trial.a), find_index(trial.x, trial.b)) for trial in trials
    ]
    matches = [
        (trial, a, b) for trial, a, b in located if a is not None and b is not None and a != b
    ]
    if not matches:
        raise InputError(
            "No trial of the study is among the pairs. Each needs two rows, with its x as the "
            "reference and its a and its b as the candidate."
        )
    return matches


def compute_agreement(
    comparison: Comparison, trials: Iterable[tuple[Trial, int, int]], measure: Measure
) -> Agreement | None:
    results: list[Result] = comparison.results
    vote_counts = []
    for trial, index_a, index_b in trials:
        a, b = results[index_a].values[measure], results[index_b].values[measure]
        if isinstance(a, Reason) or isinstance(b, Reason):
            continue
        if a != b and trial.chose_a != trial.chose_b:
            votes = trial.chose_a, trial.chose_b
            vote_counts.append(votes if (a > b) == measure.higher_is_better else votes[::-1])
    if not vote_counts:
        return None
    return Agreement(
        len(vote_counts),
        compute_wilson_interval(
            sum(agreeing > others for agreeing, others in vote_counts), len(vote_counts)
        ),
        sum(agreeing for agreeing, _ in vote_counts) / sum(map(sum, vote_counts)),
    )


def _get_path_suffixes(file: str) -> list[str]:
    parts = PurePosixPath(file.replace("\\", "/")).parts
    return ["/".join(parts[position:]) for position in range(len(parts))]
