"""What becomes of the weights that a strategy returns."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pca_strategies as ps
from markets import SMALL, backtest, clean_market
from pca_strategies.portfolio.limits import neutralized


def giving(answer):
    class Giving(ps.PortfolioStrategy):
        def weights(self, window):
            return answer(window)

    return {"name": Giving, "lookback": 20, "n_factors": 1}


@pytest.mark.parametrize("engine", ["panel", "feeds"])
def test_a_member_with_a_price_is_traded_eligible_or_not(engine):
    closes = clean_market(0, symbols=4)
    closes.iloc[:40, 0], closes["S001"] = np.nan, 100.0
    universe, strategy = {"members": ["S000", "S001", "S002"]}, giving(lambda _: dict.fromkeys(closes, 0.25))
    result = backtest(closes, strategy, False, universe, execution={"engine": engine})
    assert result.fills.groupby("symbol")["date"].min().tolist() == closes.index[[41, 20, 20]].tolist()
    assert result.summary["warnings"][-1].endswith("had no price: S000, S003.")


def test_no_order_is_sized_on_a_price_from_before_a_suspect_one():
    closes = clean_market(0, symbols=3)
    closes.iloc[40:, 0] *= 5
    result = backtest(closes, giving(lambda window: {"S000": 0.5 * (window.date >= closes.index[40].date())}), False)
    assert result.daily["gross_exposure"].max() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_a_number_is_a_ticker_with_or_without_its_zeros(form):
    closes = clean_market(0, symbols=3).set_axis(pd.Index(["0005", "0700", "9988"], name="symbol"), axis=1)
    weights = backtest(closes, giving(lambda _: form({9988: 0.1, 700: 0.2, 5: 0.3})), False).weights
    assert weights["weight"].tail(3).tolist() == [0.3, 0.2, 0.1]


@pytest.mark.parametrize("engine", ["panel", "feeds"])
@pytest.mark.parametrize("fill", ["next_close", "same_close"])
def test_returning_what_is_held_trades_nothing(engine, fill):
    closes = clean_market(0, symbols=4)
    closes.iloc[40:70, 0] = closes.iloc[40, 0]  # so it is not eligible for a while
    strategy = giving(lambda window: window.held if window.held.any() else np.full(len(window), 0.2))
    result = backtest(closes, strategy | {"cash_buffer": 0.1}, False, execution={"engine": engine, "fill": fill})
    assert len(result.fills) == 4


@given(st.integers(0, 9999), st.integers(4, 60), st.floats(0.1, 2))
def test_the_cap_and_the_hedge_hold_together_at_the_nearest_weights(seed, picks, cap):
    random = np.random.default_rng(seed)
    weights, loadings = random.choice([-1.0, 1.0], picks), random.standard_t(3, (picks, random.integers(1, picks // 2)))
    weights[:2] = 1, -1
    nearest, capped = cp.Variable(picks), neutralized(weights, loadings, cap)
    limits = [cp.sum(nearest) == 0, nearest @ loadings == 0, cp.abs(nearest) <= cap]
    cp.Problem(cp.Minimize(cp.sum_squares(nearest - neutralized(weights, loadings, None))), limits).solve(cp.CLARABEL)
    np.testing.assert_allclose(capped, nearest.value, atol=2e-4)
    assert max(abs(capped.sum()), *np.abs(capped @ loadings), np.abs(capped).max() - cap) < 1e-11


def test_a_capped_and_hedged_run_has_no_net_exposure():
    weights = backtest(clean_market(0), {"top_n": 5}, portfolio={"neutralize": 2, "max_weight": 0.11}).weights
    assert weights["weight"].abs().max() == pytest.approx(0.11)
    assert weights.groupby("date")["weight"].sum().abs().max() < 1e-12


@pytest.mark.parametrize("analyzer", ["scores", "signal_quality"])
@pytest.mark.parametrize("lookback", [10, 30])
def test_an_analyzer_of_scores_may_have_its_own_lookback(analyzer, lookback):
    closes = clean_market(0)
    closes.iloc[:25, 0] = np.nan
    own, plain = (backtest(closes, analyzers=[{"name": analyzer, **x}]) for x in ({"lookback": lookback}, {}))
    assert all(table.equals(plain.tables[name]) for name, table in own.tables.items())


def test_the_param_next_open_needs_opens():
    cerebro = ps.panel_cerebro(clean_market(0))
    cerebro.addstrategy(ps.PCAMomentum, **SMALL, fill="next_open")
    with pytest.raises(ps.DataError, match="have no opens"):
        cerebro.run()


@pytest.mark.parametrize(("unit", "bars", "symbols"), [(0.01, 9, 4), (10, 1, 4), (10, 1, 1)])
@pytest.mark.parametrize("rule", ["by symbol", "held"])
def test_a_lone_holding_is_kept_through_a_slip_or_a_tick_that_makes_it_ineligible(unit, bars, symbols, rule):
    closes = clean_market(0, symbols)
    closes.iloc[30 : 30 + bars, 0] *= unit
    strategy = giving(lambda window: window.held if rule == "held" and window.equity != 1e6 else {"S000": 0.5})
    assert backtest(closes, strategy, False).daily["gross_exposure"][20:].min() > 0.4
