"""The sliding solver against LAPACK."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

import oracle
from pca_strategies.model.pca import RollingPCA
from pca_strategies.model.solver.direct import largest_pairs
from pca_strategies.model.solver.eigenvalue_bound import EigenvalueBound
from pca_strategies.model.solver.lanczos import Lanczos
from pca_strategies.model.solver.products import CrossProducts, fresh_products

seeds = st.integers(0, 2**32 - 1)
shapes = st.sampled_from([(100, 140), (140, 100), (100, 100), (30, 50), (50, 12)])  # rows, symbols
matrices = st.sampled_from(["covariance", "correlation"])


def factor_returns(random, bars, symbols):
    factors = random.standard_t(4, (bars, 6)) * [0.02, 0.01, 0.007, 0.005, 0.004, 0.003]
    return factors @ random.normal(0.2, 1, (6, symbols)) + random.normal(0.001, 0.01, (bars, symbols))


def by_svd(window, count, matrix):
    """LAPACK on the window itself, which stays exact where the covariance matrix would not."""
    centred = window - window.mean(axis=0)
    centred /= centred.std(axis=0, ddof=1) if matrix == "correlation" else 1
    _, singular, right = np.linalg.svd(centred, full_matrices=False)
    return singular[:count] ** 2 / (len(window) - 1), right[:count].T, centred


def slide_and_compare(returns, rows, count, matrix="covariance", masks=None, every=1):
    pca = RollingPCA(count, correlation=matrix == "correlation")
    for end in range(rows, len(returns) + 1):
        window = returns[end - rows : end]
        columns = np.arange(returns.shape[1]) if masks is None else np.flatnonzero(masks[end - rows])
        model = pca.fit(window, columns, end)
        if end % every == 0:
            values, vectors, centred = by_svd(window[:, columns], count, matrix)
            np.testing.assert_allclose(model.eigenvalues, values, rtol=1e-9)
            np.testing.assert_allclose(model.total_variance, centred.var(axis=0, ddof=1).sum(), rtol=1e-9)
            assert np.linalg.norm(model.vectors @ model.vectors.T - vectors @ vectors.T) < 1e-7
    return pca


@given(seeds, shapes, matrices, st.integers(1, 6))
def test_symbols_enter_and_leave(seed, shape, matrix, count):
    random, (rows, symbols) = np.random.default_rng(seed), shape
    flips = random.random((16, symbols + 8)) < 0.01
    flips[0, :8] = True
    masks = flips.cumsum(axis=0) % 2 == 0
    slide_and_compare(factor_returns(random, rows + 15, symbols + 8), rows, count, matrix, masks)


@given(seeds, shapes, matrices)
def test_duplicate_columns(seed, shape, matrix):
    random, (rows, symbols) = np.random.default_rng(seed), shape
    returns = factor_returns(random, rows + 8, symbols)
    returns[:, : symbols // 3] = returns[:, -(symbols // 3) :]
    slide_and_compare(returns, rows, 4, matrix)


@given(seeds, shapes, st.sampled_from([0, 1e-13, 1e-10, 1e-7, 1e-4]), st.integers(0, 2))
def test_eigenvalues_that_become_nearly_equal(seed, shape, gap, pair):
    """The last window has a planted spectrum. The windows that lead up to it give no warning of that."""
    random, (rows, symbols) = np.random.default_rng(seed), shape
    rank = min(rows - 1, symbols)
    singular = np.concatenate([[8.0, 6, 5, 4], np.linspace(2, 1, rank - 4)]) / 100
    singular[pair + 1] = singular[pair] * (1 - gap)
    noise = random.normal(size=(rows, rank))
    left, right = np.linalg.qr(noise - noise.mean(axis=0))[0], np.linalg.qr(random.normal(size=(symbols, rank)))[0]
    planted = left * singular @ right.T
    slide_and_compare(np.vstack([random.normal(0, planted.std(), (3, symbols)), planted]), rows, 4)


@given(seeds, shapes, matrices, st.sampled_from([30, 1e3, 1e6]), st.booleans())
def test_a_huge_return_leaves_no_trace(seed, shape, matrix, size, by_dropping_the_symbol):
    random, (rows, symbols) = np.random.default_rng(seed), shape
    returns, masks = factor_returns(random, rows + 10, symbols), np.ones((11, symbols), dtype=bool)
    returns[rows + 1 if by_dropping_the_symbol else 4, 3] = size
    masks[6:, 3] = not by_dropping_the_symbol
    slide_and_compare(returns, rows, 3, matrix, masks)


@pytest.mark.parametrize("shape", [(90, 120), (120, 90)])
def test_error_does_not_build_up_and_lanczos_does_the_work(shape):
    rows, symbols = shape
    pca = slide_and_compare(factor_returns(np.random.default_rng(0), rows + 5000, symbols), rows, 4, every=97)
    assert pca.iterated > 4950


def test_lanczos_does_not_vouch_for_an_answer_that_misses_a_larger_eigenvalue():
    """A start with no part along the second vector converges, with perfect residuals, to the wrong set."""
    spectrum = np.concatenate([[50.0, 40, 30, 20], np.linspace(2, 1, 96)])
    ones = np.ones(100)
    products = CrossProducts(np.asfortranarray(np.diag(spectrum)), False, ones, ones, spectrum.sum(), spectrum.sum())
    np.testing.assert_allclose(Lanczos().solve(products, 3, ones)[0][:3], [50, 40, 30])
    assert Lanczos().solve(products, 3, ones - np.eye(100)[1]) is None


@pytest.mark.parametrize("shape", [(100, 140), (140, 100)])
@pytest.mark.parametrize("seed", range(8))
def test_a_ceiling_survives_only_while_no_other_eigenvalue_is_above_it(seed, shape):
    """A new factor starts after the proof, and grows past the level a little with each bar."""
    random, (rows, symbols) = np.random.default_rng(seed), shape
    returns, columns = factor_returns(random, rows + 32, symbols), np.arange(3, symbols)
    returns[rows:] += random.choice([-1, 1], (32, 1)) * random.normal(0, 0.01, symbols)
    products, model = fresh_products(returns[:rows], columns, False), RollingPCA(6).fit(returns[:rows], columns, 0)
    values, vectors = np.linalg.eigh(products.centred())
    bound = EigenvalueBound.prove(values[-7:-5].mean(), products, values[-6:], vectors[:, -6:])
    bound.anchor(returns[:rows], columns, model)
    added = next(at for at, row in enumerate(returns[rows:]) if not bound.survives(row, columns))

    def largest_left(rows):
        centred = returns[:rows, columns] - model.mean
        return np.linalg.norm(centred - centred @ model.vectors @ model.vectors.T, 2) ** 2

    assert added > 1
    assert largest_left(rows + added) < bound.level < 1.1 * largest_left(rows + added + 1)


@pytest.mark.parametrize("matrix", ["covariance", "correlation"])
@pytest.mark.parametrize("n_factors", [0.5, 0.95, "marchenko_pastur"])
@pytest.mark.parametrize("shape", [(100, 140), (140, 100)])
def test_counts_chosen_by_share_or_noise_edge(n_factors, matrix, shape):
    rows, symbols = shape
    returns, pca = (
        factor_returns(np.random.default_rng(1), rows + 5, symbols),
        RollingPCA(n_factors, matrix == "correlation"),
    )
    for end in range(rows, len(returns)):
        model = pca.fit(returns[end - rows : end], np.arange(symbols), end)
        values = oracle.decompose(returns[end - rows : end], n_factors, matrix)[0]
        np.testing.assert_allclose(model.eigenvalues, values, rtol=1e-9)


@settings(max_examples=400)
@given(seeds, st.integers(2, 70), st.floats(0, 1), st.sampled_from(["random", "repeated", "blocks", "low rank"]))
def test_every_direct_route_gives_lapacks_pairs(seed, size, share, kind):
    random, count = np.random.default_rng(seed), 1 + int(share**2 * (size - 1))
    spectrum = {"repeated": random.integers(1, 4, size), "low rank": np.arange(size) < 3}.get(kind, random.random(size))
    basis = np.eye(size) if kind == "blocks" else np.linalg.qr(random.normal(size=(size, size)))[0]
    matrix = basis * spectrum @ basis.T
    values, vectors = largest_pairs(np.asfortranarray(np.tril(matrix)), count)
    np.testing.assert_allclose(values, np.sort(spectrum)[::-1][:count], atol=1e-12)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-12)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-11)


def test_a_window_of_low_rank_gives_only_the_components_that_it_has():
    returns = np.tile(np.random.default_rng(2).normal(0, 0.01, (30, 2)), 25)
    model = RollingPCA(5).fit(returns, np.arange(50), 0)
    assert len(model.eigenvalues) == 2
    np.testing.assert_allclose(model.expected(returns[-1]), returns[-1], atol=1e-15)


@pytest.mark.parametrize("symbols", [10, 60])
def test_a_fixed_rate_of_growth_has_no_correlation_with_anything(symbols):
    returns = factor_returns(np.random.default_rng(3), 30, symbols)
    prices = 1.0001 ** np.arange(31)
    returns[:, 0] = prices[1:] / prices[:-1] - 1  # constant but for rounding
    model = RollingPCA(3, correlation=True).fit(returns, np.arange(symbols), 0)
    np.testing.assert_allclose(model.eigenvalues, oracle.decompose(returns[:, 1:], 3, "correlation")[0], rtol=1e-9)
    assert model.expected(returns[-1])[0] == pytest.approx(1e-4)


def test_the_expected_return_is_the_fitted_value_of_a_regression_on_the_vectors():
    returns = factor_returns(np.random.default_rng(4), 60, 90)
    model = RollingPCA(5).fit(returns, np.arange(90), 0)
    mean = returns.mean(axis=0)
    fitted = sm.OLS(returns[-1] - mean, oracle.decompose(returns, 5)[1]).fit().fittedvalues
    np.testing.assert_allclose(model.expected(returns[-1]), mean + fitted, atol=1e-12)


def test_the_callers_blas_threads_are_left_as_they_were():
    with threadpool_limits(2):
        before = [pool["num_threads"] for pool in threadpool_info()]
        RollingPCA(2).fit(factor_returns(np.random.default_rng(5), 20, 8), np.arange(8), 0)
        assert [pool["num_threads"] for pool in threadpool_info()] == before
        assert 2 in before
