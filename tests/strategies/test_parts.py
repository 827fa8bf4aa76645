"""A signal, a risk estimator, a constructor and costs, each added from outside the package."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import pca_strategies as ps
from markets import clean_market, stock_cerebro
from processes import command

PARTS = """
import numpy as np
import pca_strategies as ps


class Reversal(ps.Signal):
    def __init__(self, days=5):
        self.days = days

    def score(self, window):
        return -window.returns[-self.days :].sum(axis=0)


class Diagonal(ps.RiskEstimator):
    def __init__(self, bars=10):
        self.bars = bars

    def fit(self, returns):
        return ps.RiskModel(np.zeros((returns.shape[1], 0)), returns[-self.bars :].var(axis=0))


class OverRisk(ps.Constructor):
    def __init__(self, size=1.0):
        self.size = size

    def weights(self, scores, window):
        weights = np.linalg.solve(window.risk.covariance(), scores)
        return self.size * weights / np.abs(weights).sum()


class StampDuty(ps.TradingCost):
    def __init__(self, rate=0.005):
        self.rate = rate

    def charge(self, trades):
        return self.rate * trades.values * (trades.shares > 0)


class Custody(ps.HoldingCost):
    def charge(self, holdings):
        return 0.02 * np.abs(holdings.values) * holdings.years
"""
CONFIG = """
universes: {a: {path: prices.csv}}
strategy: {name: parts.py:Reversal, days: 3, lookback: 20, n_factors: 2}
risk: {name: parts.py:Diagonal, bars: 15}
portfolio: {method: {name: parts.py:OverRisk, size: 0.8}}
execution: {costs: [{name: parts.py:StampDuty, rate: 0.001}, parts.py:Custody]}
sweep:
  risk.bars: [8, 15]
  portfolio: {method: {size: [0.5, 0.8]}}
  execution.costs.0.rate: [0.001, 0.002]
walk_forward: {train: 20, test: 10}
"""
CLOSES = clean_market(0)


@pytest.fixture
def config(tmp_path):
    CLOSES.to_csv(tmp_path / "prices.csv")
    (tmp_path / "parts.py").write_text(PARTS)
    (tmp_path / "config.yaml").write_text(CONFIG)
    return tmp_path / "config.yaml"


def expected_weights():
    returns = CLOSES.pct_change()
    raw = (-returns.rolling(3).sum() / returns.rolling(15).var(ddof=0))[19:]
    return 0.8 * raw.div(raw.abs().sum(axis=1), axis=0)


@pytest.mark.parametrize("engine", ["panel", "feeds"])
def test_all_four_parts_at_once(config, engine):
    result = ps.run(config, config.parent / "out", overrides={"execution.engine": engine, "analyzers": "all"})["a"]
    np.testing.assert_allclose(
        result.weights.pivot(index="date", columns="symbol", values="weight"), expected_weights()
    )
    daily, bought = result.daily, result.fills.query("shares > 0")
    assert result.summary["stamp_duty"] == pytest.approx(0.001 * bought["shares"] @ bought["price"])
    held = (daily["gross_exposure"] * daily["equity"]).shift()
    np.testing.assert_allclose(daily["custody"][1:], (0.02 * held * daily["date"].diff().dt.days / 365)[1:], atol=1e-9)
    np.testing.assert_allclose(daily["costs"], daily[result.summary["cost_names"]].sum(axis=1))
    np.testing.assert_allclose(daily["equity"].diff()[1:], (daily["pnl"] - daily["costs"])[1:], atol=1e-6)
    assert result.attribution_by_symbol["costs"].sum() == pytest.approx(result.summary["costs"])
    assert ps.run(config.parent / "out/config.yaml")["a"].daily.equals(daily)


def test_their_nested_keys_can_be_swept_and_set(config, tmp_path):
    swept = ps.sweep(config, tmp_path / "swept", progress=False)
    assert swept.trials["final_equity"].nunique() == 8
    assert ps.run(swept.config_of(3))["a"].summary["final_equity"] == swept.trials["final_equity"][2]
    changes = ["risk.bars=8", "portfolio.method.size=0.5", "execution.costs.0.rate=0.002"]
    done = command("run", config, "--out", tmp_path / "one", *(x for one in changes for x in ("--set", one)))
    assert done.returncode == 0, done.stderr
    assert ps.load_run(tmp_path / "one")["a"].summary["final_equity"] == pytest.approx(swept.trials["final_equity"][1])


def test_parts_in_a_cerebro_of_your_own():
    exec(PARTS, own := {"__name__": __name__})

    class Reversal(ps.RankingStrategy):
        def score(self, window):
            return -window.returns[-3:].sum(axis=0)

    cerebro = stock_cerebro(CLOSES)
    cerebro.addstrategy(Reversal, lookback=20)
    cerebro.addanalyzer(ps.analyzers.PnL)
    before = set(vars(cerebro))
    ps.Parts(constructor=lambda: own["OverRisk"](0.8), risk=lambda: own["Diagonal"](15)).attach(cerebro)
    assert len(set(vars(cerebro)) - before) == 1
    weights = cerebro.run()[0].analyzers[0].get_analysis()["weights"]
    np.testing.assert_allclose(weights.pivot(index="date", columns="symbol", values="weight"), expected_weights())


def test_an_ordinary_strategy_pays_a_cost_of_the_users(config):
    class Once(bt.Strategy):
        def next(self):
            if len(self) == 5:
                self.buy(size=100)

    overrides = {"strategy": Once, "portfolio": None, "execution.engine": "feeds"}
    daily = ps.run(config, overrides=overrides)["a"].daily
    assert daily["stamp_duty"].sum() == pytest.approx(0.1 * CLOSES.iloc[5, 0])
    pd.testing.assert_series_equal(daily["equity"].diff()[1:], (daily["pnl"] - daily["costs"])[1:], check_names=False)


class Flat(ps.TradingCost):
    def __init__(self, answer):
        self.answer = answer

    def charge(self, trades):
        return self.answer


class Clashing(ps.Signal):
    def __init__(self, direction=1): ...

    def score(self, window): ...


class Short(ps.Constructor):
    def weights(self, scores, window):
        return scores[:2]


class Meddling(ps.TradingCost):
    def charge(self, trades):
        return np.multiply(trades.shares, 0, out=trades.shares)


class Riskless(ps.RiskEstimator):
    def fit(self, returns):
        return ps.RiskModel(returns.T, np.zeros(returns.shape[1]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"risk.bar": 3}, "risk.bar: unknown setting. Did you mean 'bars'"),
        ({"strategy": Clashing}, "takes 'direction', which is a setting of every strategy"),
        ({"portfolio.method": Short}, r"Short.weights returned shape \(2,\)"),
        ({"execution.costs": Meddling}, "read-only"),
        ({"risk": Riskless}, "Riskless.fit must return.*above zero"),
        ({"risk": "parts.py:Custody"}, "not a subclass of ps.RiskEstimator"),
        ({"portfolio.method": "rnak"}, "Did you mean 'rank'"),
        ({"portfolio.top_n": 3}, "top_n: is used only by `method: rank`"),
        ({"execution.costs.5.rate": 3}, "no place in a list of 2"),
        ({"execution.costs": Flat}, "missing a required argument: 'answer'"),
        ({"execution.costs": ps.TradingCost}, "needs a method charge"),
        ({"execution.costs": [{"name": Flat, "answer": 1.0}]}, "2021-02-01: Flat.charge must return.*each"),
        ({"execution.costs": ["parts.py:Custody"] * 2}, "cannot be called 'custody'"),
    ],
)
def test_a_mistake_in_a_part_is_named(config, changes, message):
    with pytest.raises(ps.UserError, match=message):
        ps.run(config, overrides=changes)
