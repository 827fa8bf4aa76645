"""Weekly, monthly and seven-day bars."""

import numpy as np
import pandas as pd
import pytest

import oracle
import pca_strategies as ps
from markets import SMALL, backtest, clean_market
from pca_strategies.data.frequency import Frequency


def market(frequency, bars=90, symbols=14):
    dates = pd.date_range("2000-01-03", periods=bars, freq=frequency, name="date").as_unit("ns")
    return clean_market(0, symbols, bars).set_axis(dates)


@pytest.mark.parametrize("bars", [12, 300])
@pytest.mark.parametrize(
    ("frequency", "per_year"),
    [("B", 252), ("D", 365), ("W-FRI", 52), ("W-SUN", 52), ("ME", 12), ("BME", 12), ("QE", 4), ("2W-FRI", 26.09)],
)
def test_the_year_follows_the_dates(frequency, per_year, bars):
    assert Frequency.of(market(frequency, bars).index.to_numpy("M8[D]")).bars_per_year == per_year


def test_monthly_bars_are_annualised_by_the_month_and_filled_at_their_own_close():
    closes = market("ME")
    result = backtest(closes, analyzers=["signal_quality", "sharpe_ratio", "attribution"])
    expected = oracle.account(closes, oracle.momentum_weights(closes, **SMALL), same_close=True)
    np.testing.assert_allclose(result.daily["equity"], expected["equity"])
    returns = np.diff(equity := np.append(1e6, expected["equity"][20:])) / equity[:-1]
    summary = result.summary
    assert summary["volatility"] == pytest.approx(returns.std(ddof=1) * 12**0.5)
    assert summary["total_return"] == pytest.approx(summary["final_equity"] / 1e6 - 1)
    assert summary["cagr"] == pytest.approx((summary["final_equity"] / 1e6) ** (12 / 70) - 1)
    assert summary["unit_pnl_annual"] == pytest.approx(12 * expected["unit_pnl"].mean())
    assert summary["analyzers"]["sharpe_ratio"]["sharperatio"] == pytest.approx(summary["sharpe"], rel=0.05)
    assert summary["analyzers"]["signal_quality"]["ic"] == result.information_coefficient.query("lag == 1")["ic"].mean()
    assert "same_close" in " ".join(summary["warnings"])
    assert backtest(closes, execution={"fill": "next_close"}).fills["date"].min() == closes.index[20]


def test_a_monthly_holding_is_closed_out_after_a_month_and_not_five():
    closes = market("ME", symbols=6)
    closes.iloc[50:, 0] = np.nan
    assert backtest(closes).events[["date", "event"]].to_numpy().tolist() == [[closes.index[50], "delisted"]]


def test_min_reversion_is_a_yearly_rate():
    def scored(frequency, rate):
        strategy = {"name": "pca_stat_arb", "lookback": 40, "regression_bars": 30, "min_reversion": rate}
        return backtest(market(frequency), strategy, analyzers=["scores"]).scores["score"].tolist()

    assert scored("ME", 3) == scored("B", 3 * 21) != scored("B", 3)


def test_each_universe_has_its_own_year_in_a_sweep_a_saved_config_and_a_comparison(tmp_path):
    daily = market("B", 1800)
    daily.to_csv(tmp_path / "daily.csv")
    daily[daily.index.isin(pd.date_range("2000", "2010", freq="BME"))].to_csv(tmp_path / "monthly.csv")
    universes = {name: {"path": tmp_path / f"{name}.csv"} for name in ("daily", "monthly")}
    config = {"universes": universes, "strategy": SMALL, "analyzers": []}
    result = ps.run(config, tmp_path / "run")
    assert result.table().loc["periods_per_year"].tolist() == [252, 12]
    assert ps.run(tmp_path / "run/config.yaml").summary["universes"] == result.summary["universes"]
    swept = ps.sweep(config | {"sweep": {"strategy.top_n": [3]}}, progress=False)
    assert swept.trials["common_sharpe"].tolist() == pytest.approx(result.table().loc["sharpe"].tolist())
    assert swept["monthly"].summary["walk_forward"]
    volatility = ps.compare(result).statistics["volatility"]
    assert volatility.tolist() == pytest.approx(result.table().loc["volatility"].tolist(), rel=0.3)


def test_a_year_that_is_set_is_used_and_pointed_out_if_the_dates_disagree():
    summary = backtest(market("D"), periods_per_year=252).summary
    assert summary["periods_per_year"] == 252
    assert "about 365 bars a year" in summary["warnings"][-1]


def test_a_monthly_study_is_annualised_by_the_month():
    levels = market("ME", symbols=3)
    covariance = ps.factors(levels, series="return", overlap=1, window=30).covariance.set_index("series")
    np.testing.assert_allclose(covariance, 12 * levels.pct_change().cov())
