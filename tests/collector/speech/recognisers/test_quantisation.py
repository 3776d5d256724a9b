import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from collector.speech.recognisers.graph import GraphBuilder
from collector.speech.recognisers.quantisation import build_rotation, quantise_weight
from collector.speech.recognisers.sessions import open_session

shapes = array_shapes(min_dims=2, max_dims=2, max_side=8)


def run_linear(directory, rows, weight):
    builder = GraphBuilder(directory / "linear.onnx", {})
    builder.save([builder.add_linear(builder.add_input("rows"), weight)])
    return open_session(builder.path).run(None, {"rows": rows})[0]


@given(arrays(np.float32, shapes, elements=st.floats(-100, 100, width=32)))
def test_adjacent_products_fit_in_int16(weight):
    levels, _ = quantise_weight(weight, build_rotation(weight.shape[1]))
    pair_sums = levels[:, :-1:2].astype(int) + levels[:, 1::2]
    assert 255 * np.abs(pair_sums).max(initial=0) < 2**15


@pytest.mark.parametrize("row_count", [1, 7, 64])
def test_product_does_not_saturate_at_the_largest_levels(tmp_path, row_count):
    # After the rotation every activation and weight is at its maximum.
    row = np.tile(build_rotation(512).sum(axis=1), 16)
    rows, weight = np.tile(row, (row_count, 1)), np.tile(row, (20, 1))
    np.testing.assert_allclose(run_linear(tmp_path, rows, weight), 512, rtol=0.01)


def test_outlier_channel_and_outlier_row_do_not_degrade_the_other_values(tmp_path):
    random = np.random.default_rng(0)
    rows, weight = random.standard_normal((2, 64, 512), np.float32)
    rows[:, 5], weight[:, 5] = 40, 0
    rows[0] *= 1000
    expected = rows @ weight.T
    errors = (run_linear(tmp_path, rows, weight) - expected)[1:]
    # Without the rotation, the relative error is 0.09.
    assert errors.std() / expected[1:].std() < 0.04
