"""Each strategy against a stock-by-stock calculation, and on markets with and without its effect."""

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import statsmodels.api as sm

import oracle
import pca_strategies as ps
from markets import backtest, clean_market


def last_scores(closes, **strategy):
    scores = backtest(closes, strategy, small=False, analyzers=["scores"]).scores
    return scores[scores["date"] == closes.index[-1]].set_index("symbol")["score"]


def test_stat_arb_scores():
    closes = clean_market(0, symbols=200, bars=255)
    returns = closes.pct_change().iloc[-252:]
    _, vectors, deviations, _ = oracle.decompose(returns.to_numpy(), 15, "correlation")
    factors = sm.add_constant(returns.to_numpy()[-60:] @ (vectors / deviations[:, None]))
    fits = {}
    for symbol in closes:
        level = sm.OLS(returns[symbol].to_numpy()[-60:], factors).fit().resid.cumsum()
        fit = sm.OLS(level[1:], sm.add_constant(level[:-1])).fit()
        a, b = fit.params
        if b > 0 and -252 * np.log(b) > 8.4:
            fits[symbol] = level[-1], a / (1 - b), np.sqrt(fit.resid.var(ddof=1) / (1 - b**2))
    last, mean, spread = np.array(list(fits.values())).T
    scores = last_scores(closes, name="pca_stat_arb")
    assert scores.index.tolist() == list(fits)
    assert 150 < len(fits) < 200
    np.testing.assert_allclose(scores, -(last - (mean - mean.mean())) / spread, rtol=1e-7)


def test_stat_arb_opens_and_closes_at_the_papers_thresholds():
    closes = clean_market(1, symbols=60, bars=320)
    result = backtest(closes, {"name": "pca_stat_arb", "top_n": 6}, small=False, analyzers=["scores"])
    longs, shorts, expected = set(), set(), []
    for date, day in result.scores.groupby("date"):
        s = -day.set_index("symbol")["score"]
        longs = {name for name in longs if s.get(name, np.inf) <= -0.5}
        shorts = {name for name in shorts if s.get(name, -np.inf) >= 0.75}
        longs |= set([name for name in s[s < -1.25].sort_values().index if name not in longs][: 6 - len(longs)])
        shorts |= set([name for name in (-s[s > 1.25]).sort_values().index if name not in shorts][: 6 - len(shorts)])
        expected += [[date, name, 1 / 12 if name in longs else -1 / 12] for name in sorted(longs | shorts)]
    assert result.weights.to_numpy().tolist() == expected


def test_residual_momentum_scores():
    closes = clean_market(2, symbols=30, bars=251)
    returns = closes.pct_change().to_numpy()[-249:]
    vectors = oracle.decompose(returns, 5)[1]
    residuals = np.array([sm.OLS(day, vectors).fit().resid for day in returns[:-21]])
    expected = residuals.sum(axis=0) / residuals.std(axis=0, ddof=1)
    np.testing.assert_allclose(last_scores(closes, name="residual_momentum", top_n=5), expected, rtol=1e-8)


def market_with(effect, seed, symbols=80, bars=700):
    random = np.random.default_rng(seed)
    factors, specific = random.normal(0, 0.006, (bars, 3)), random.normal(0, 0.01, (bars, symbols))
    if effect == "pca_momentum":  # factor returns persist
        factors = scipy.signal.lfilter([0.8], [1, -0.6], factors, axis=0)
    elif effect == "pca_stat_arb":  # each stock's own level is pulled back
        specific = np.diff(scipy.signal.lfilter([1], [1, -0.85], specific, axis=0), axis=0, prepend=0)
    elif effect == "residual_momentum":  # each stock has a drift of its own
        specific += random.normal(0, 0.001, symbols)
    template = clean_market(0, symbols, bars)
    returns = factors @ random.normal(0.3, 1, (3, symbols)) + specific
    return pd.DataFrame(50 * np.cumprod(1 + returns, axis=0), template.index, template.columns)


@pytest.mark.parametrize("name", ["pca_momentum", "pca_stat_arb", "residual_momentum"])
def test_it_profits_where_its_effect_is_planted_and_not_where_it_is_absent(name):
    strategy = {"name": name, "top_n": 10, "n_factors": 3}
    planted = backtest(market_with(name, 0), strategy, small=False, analyzers=[]).summary
    assert planted["sharpe_t_stat"] > 3
    absent = [backtest(market_with(None, seed), strategy, small=False, analyzers=[]).summary for seed in range(3)]
    assert abs(sum(summary["sharpe_t_stat_before_costs"] for summary in absent) / 3**0.5) < 2.5
    assert max(summary["sharpe_t_stat"] for summary in absent) < 2


def test_stat_arb_refuses_a_share_that_leaves_no_residual():
    strategy = {"name": "pca_stat_arb", "n_factors": 0.95, "lookback": 60, "regression_bars": 12}
    with pytest.raises(ps.StrategyError, match="Lower n_factors, or raise regression_bars"):
        backtest(clean_market(0, symbols=40), strategy)
