import empyrical
import numpy as np
import pytest
import statsmodels.api as sm

from markets import backtest, clean_market
from pca_strategies.statistics.luck import Gain
from pca_strategies.statistics.performance import drawdown


@pytest.fixture(scope="module")
def result():
    return backtest(clean_market(0, bars=400))


@pytest.mark.parametrize(
    ("name", "independent"),
    [
        ("sharpe", empyrical.sharpe_ratio),
        ("sortino", empyrical.sortino_ratio),
        ("cagr", empyrical.annual_return),
        ("volatility", empyrical.annual_volatility),
        ("max_drawdown", empyrical.max_drawdown),
        ("calmar", empyrical.calmar_ratio),
        ("total_return", empyrical.cum_returns_final),
    ],
)
def test_against_empyrical(result, name, independent):
    assert result.summary[name] == pytest.approx(independent(result.daily["return"].to_numpy()[20:]), rel=1e-10)


def test_the_t_statistic_against_statsmodels(result):
    returns = result.daily["return"].to_numpy()[20:]
    fit = sm.OLS(returns, np.ones(380)).fit(cov_type="HAC", cov_kwds={"maxlags": 5})
    assert result.summary["sharpe_t_stat"] == pytest.approx(fit.tvalues[0], rel=1e-10)


def test_turnover_and_the_break_even_cost_follow_from_the_fills(result):
    fills, equity = result.fills, result.daily.set_index("date")["equity"]
    traded = (fills["shares"].abs() * fills["price"]).groupby(fills["date"]).sum()
    assert result.summary["turnover"] == pytest.approx((traded / equity).sum() / 380)
    profit_before_trading_costs = equity.iloc[-1] - 1e6 + fills["cost"].sum()
    assert result.summary["break_even_bps"] == pytest.approx(1e4 * profit_before_trading_costs / traded.sum())


@pytest.mark.parametrize(
    ("equity", "expected"),
    [([10, 9, 9, 9, 12, 6, 9, 12, 11], (-0.5, 2)), ([10, 8, 5, 9], (-0.5, 3)), ([1, 2, 3], (0, 0))],
)
def test_the_deepest_drawdown_and_its_length(equity, expected):
    assert drawdown(np.array(equity, dtype=float)) == expected


@pytest.mark.parametrize("period", ["yearly", "monthly"])
def test_calendar_returns_against_empyrical(result, period):
    expected = empyrical.aggregate_returns(result.daily.set_index("date")["return"][20:], period)
    np.testing.assert_allclose(list(result.summary[f"{period}_returns"].values()), expected)


@pytest.mark.parametrize(
    ("t", "words"), [(-1.9, "could be luck"), (-2.12, "about one time in 30"), (-3.6, "less than one time in 1,000")]
)
def test_the_verdict_gives_the_odds_of_luck(t, words):
    assert str(Gain(0.1, 0.3)) == "gained 10.0%, which could be luck"
    assert str(Gain(-0.5, t)).startswith("lost 50.0%")
    assert words in str(Gain(-0.5, t))
