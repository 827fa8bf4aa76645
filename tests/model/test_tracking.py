import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from pca_strategies.model.factors import FactorModel
from pca_strategies.model.tracking import Tracker, best_matching


def model_of(vectors, values=None):
    vectors = np.array(vectors, dtype=float)
    symbols, count = vectors.shape
    values = np.arange(count, 0, -1.0) if values is None else np.array(values)
    return FactorModel(np.zeros(symbols), np.ones(symbols), values, vectors, 10.0)


def test_first_components_are_in_order_of_size_with_loadings_that_sum_to_zero_or_more():
    tracked = Tracker(2).follow(model_of([[-0.6, 0.8], [-0.8, -0.6]]), np.arange(2))
    np.testing.assert_allclose(tracked.model.vectors, [[0.6, 0.8], [0.8, -0.6]])
    assert tracked.ranks.tolist() == [1, 2]
    assert np.isnan(tracked.similarity).all()


def test_a_swap_of_rank_and_a_flip_of_sign_are_undone():
    tracker = Tracker(2)
    tracker.follow(model_of(np.eye(3)[:, :2]), np.arange(3))
    tracked = tracker.follow(model_of([[0, -1], [1, 0], [0, 0]], [5, 4]), np.arange(3))
    np.testing.assert_allclose(tracked.model.vectors, np.eye(3)[:, :2])
    assert (tracked.ranks.tolist(), tracked.model.eigenvalues.tolist()) == ([2, 1], [4, 5])


def test_two_components_that_prefer_the_same_match_get_two_different_vectors():
    first = np.array([0.7, 0.6, np.sqrt(0.15), 0])
    second = np.array([0.3, -0.35, 0, np.sqrt(0.7875)])  # orthogonal to it, and a worse match for both
    tracker = Tracker(2)
    tracker.follow(model_of(np.eye(4)[:, :2]), np.arange(4))
    tracked = tracker.follow(model_of(np.column_stack([first, second])), np.arange(4))
    np.testing.assert_allclose(tracked.model.vectors, np.column_stack([first, -second]))
    np.testing.assert_allclose(tracked.similarity, [0.7, 0.35])


def test_cosines_are_taken_on_the_symbols_that_both_models_have():
    tracker = Tracker(1)
    tracker.follow(model_of([[0.5], [0.5], [0.5], [0.5]]), np.array([0, 1, 2, 3]))
    tracked = tracker.follow(model_of([[-0.1], [-0.1], [np.sqrt(0.98)]]), np.array([1, 2, 7]))
    assert tracked.similarity == pytest.approx([1])
    assert tracked.model.vectors[0, 0] == 0.1


def test_a_model_with_too_few_components_fills_the_places_that_it_can():
    tracker = Tracker(2)
    tracker.follow(model_of(np.eye(2)), np.arange(2))
    assert tracker.follow(model_of([[0], [1]]), np.arange(2)).numbers.tolist() == [2]
    np.testing.assert_array_equal(tracker.follow(model_of(np.eye(2)), np.arange(2)).similarity, [np.nan, 1])


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_the_matching_is_the_best_assignment(seed, size):
    likeness = np.random.default_rng(seed).random((size, size))
    assert best_matching(likeness).tolist() == linear_sum_assignment(-likeness)[1].tolist()
