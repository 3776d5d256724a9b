import csv

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from scipy import stats

from collector.stats.power import compute_sample_size
from collector.stats.significance import compute_correlation, compute_p_value


def run_drt_scores(source, tmp_path):
    call_command("drt_scores", source, out=tmp_path / "scores.csv")
    with (tmp_path / "scores.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_published_scores_are_reproduced(shared, tmp_path):
    source = shared / "tables/drt-listener-counts.csv"
    rows = run_drt_scores(source, tmp_path)
    assert [round(float(row.pop("score"))) for row in rows] == [
        float(row["SIT_score"]) for row in rows
    ]
    given = csv.DictReader(source.read_text().splitlines())
    assert rows == [{column: cell.strip() for column, cell in row.items()} for row in given]


def test_drt_scores_replaces_score_column_and_skips_zero_counts(tmp_path):
    source = tmp_path / "counts.csv"
    source.write_text("Counts\n\nFile;Score;Num Target;NUM_ALTERNATIVE\n=a;1;3,0;1\nb;1;0;0\n")
    rows = run_drt_scores(source, tmp_path)
    assert [(row["File"], row["score"]) for row in rows] == [("'=a", "50.0"), ("b", "")]
    assert "Score" not in rows[0]


@pytest.mark.parametrize("count", ["-1", "1.5", "many", ""])
def test_invalid_count_error_has_line_number(tmp_path, count):
    source = tmp_path / "counts.csv"
    source.write_text(f"num_target,num_alternative\n3,1\n4,{count}\n")
    with pytest.raises(CommandError, match="line 3: num_alternative"):
        run_drt_scores(source, tmp_path)
    assert not (tmp_path / "scores.csv").exists()


def test_t_test_and_correlation_agree_with_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 15))
    assert compute_p_value(first - second) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert compute_correlation(first, second) == pytest.approx(
        stats.pearsonr(first, second).statistic
    )


def test_constant_sample_uses_sign_test():
    assert [compute_p_value([0.5] * count) for count in (1, 2, 6)] == [None, 0.5, 2 / 64]
    assert compute_p_value([0] * 9) == 1
    assert compute_correlation([1, 1, 1], [1, 2, 3]) is None


def test_sample_size_matches_reference_values_for_medium_effect():
    assert compute_sample_size(5, 10, group_count=2) == 64
    assert compute_sample_size(5, 10, group_count=1) == 34
    assert compute_sample_size(100, 0.01, group_count=1) == 2
    assert compute_sample_size(0.1, 100, group_count=2) is None
