import numpy as np
import pytest

from pca_strategies.universe.history import History

NAN = np.nan


def follow(closes, lookback, min_coverage=0.9):
    history = History(np.array([NAN]), lookback, min_coverage, max_move=3, max_gap=0)
    for close in closes:
        history.append(np.array([close], dtype=float))
    return history


@pytest.mark.parametrize(
    ("closes", "eligible"),
    [
        pytest.param([1, 2, 3, 4, 5], True, id="whole"),
        pytest.param([1, 2, 3, 4, NAN], False, id="no price today"),
        pytest.param([NAN, 2, 3, 4, 5], False, id="listed inside the window"),
        pytest.param([1, NAN, 2, 3, 4, 5], True, id="listed before a gap on the first bar"),
        pytest.param([1, 2, NAN, NAN, 5], False, id="too few real closes"),
        pytest.param([10, 30, 10, 11, 12], True, id="moves of exactly max_move"),
        pytest.param([10, 31, 30, 29, 28], False, id="a jump"),
        pytest.param([31, 10, 11, 12, 13], False, id="a fall"),
        pytest.param([31, 10, 11, 12, 13, 14], True, id="the fall has left the window"),
        pytest.param([1, 2, 2, 2, 2, 2], False, id="constant"),
        pytest.param([1e-300, 1e300, 1, 2, 3], False, id="a return that overflows"),
    ],
)
def test_eligibility(closes, eligible):
    history = follow(closes, lookback=5, min_coverage=0.8)
    assert np.any(history.failures()) != eligible
    assert np.isfinite(history.returns).all()


def test_coverage_is_not_lost_to_rounding():
    assert 0.55 * 100 > 55
    assert not np.any(follow([1] + [NAN] * 45 + [2] * 54, lookback=100, min_coverage=0.55).failures())


def test_a_gap_has_no_return_and_the_next_price_has_all_of_it():
    np.testing.assert_allclose(follow([10, NAN, 12, 6], lookback=4).returns.ravel(), [0, 0.2, -0.5])


def test_a_window_that_was_handed_out_never_changes():
    history = follow([1, 2, 3], lookback=3)
    closes = history.closes
    for close in range(4, 40):
        history.append(np.array([float(close)]))
    assert (closes.ravel().tolist(), history.closes.ravel().tolist()) == ([1, 2, 3], [37, 38, 39])
