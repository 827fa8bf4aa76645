import numpy as np
import pytest

from pca_strategies.data.simulated import simulate


@pytest.fixture(scope="module")
def returns():
    closes = simulate(300, 2500, seed=0).close
    return closes / closes.shift() - 1


def test_a_seed_fixes_the_market():
    assert simulate(20, 50, seed=1).close.equals(simulate(20, 50, seed=1).close)
    assert not simulate(20, 50, seed=1).close.equals(simulate(20, 50, seed=2).close)


def test_it_has_a_market_factor_and_sectors(returns):
    values = np.linalg.eigvalsh(returns.iloc[1:].dropna(axis=1).corr())[::-1]
    assert 0.15 < values[0] / values.sum() < 0.5
    assert values[8] > 1.3 * values[14]


def test_it_has_fat_tails_and_changing_volatility(returns):
    assert returns.kurt().median() > 2
    assert returns.abs().mean(axis=1).autocorr(5) > 0.1


def test_symbols_list_and_delist(returns):
    assert 10 < returns.iloc[1].isna().sum() < 50
    assert 10 < returns.iloc[-1].isna().sum() < 50


@pytest.mark.parametrize("lag", [1, 2])
def test_past_returns_say_nothing_of_later_ones(returns, lag):
    relative = returns.sub(returns.mean(axis=1), axis=0)
    profits = (np.sign(relative.shift(lag)) * relative).mean(axis=1).dropna()
    assert abs(profits.mean() / profits.sem()) < 3
