"""Real S&P prices against results that were computed independently."""

import numpy as np
import pandas as pd
import pytest

import pca_strategies as ps

UNIVERSES = {"sp500": (0.147, 985_275), "sp400": (-2.024, 889_485), "sp600": (-3.451, 815_494)}

pytestmark = pytest.mark.xdist_group("reference")


def universe(reference, name):
    return {"source": "files", "path": reference / f"data/prices/{name}.parquet"}


@pytest.fixture(scope="module")
def article(reference):
    return ps.run({"universes": {name: universe(reference, name) for name in UNIVERSES}, "strategy": {"max_gap": 0}})


@pytest.mark.parametrize("name", UNIVERSES)
def test_every_bar(article, reference, name):
    expected, daily = pd.read_csv(reference / f"expected/{name}_daily.csv", parse_dates=["date"]), article[name].daily
    assert daily["date"].tolist() == expected["date"].tolist()
    for column in ("equity", "costs", "unit_pnl"):
        np.testing.assert_allclose(daily[column], expected[column], rtol=1e-9, atol=1e-10)
    unit_pnl, without_costs = UNIVERSES[name]
    assert article[name].summary["unit_pnl_annual"] == pytest.approx(unit_pnl, abs=5e-4)
    assert article[name].summary["final_equity_before_costs"] == pytest.approx(without_costs, abs=0.5)


def test_stability(article, reference):
    expected = pd.read_csv(reference / "expected/sp500_eigen_stability.csv", parse_dates=["date"])
    pd.testing.assert_frame_equal(article["sp500"].eigen_stability, expected, check_dtype=False, rtol=1e-7, atol=0)


def test_last_shocks(article, reference):
    expected = pd.read_csv(reference / "expected/sp500_last_shocks.csv", index_col=0, keep_default_na=False)
    shocks = article["sp500"].implied_shocks.tail(5).drop(columns=["date", "component"]).T.dropna()
    assert shocks.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(shocks, expected, rtol=1e-6, atol=1e-10)


def test_the_bad_ticks_are_listed(article):
    assert set(article["sp600"].events.query("event == 'suspect_close'")["symbol"]) == {"NRE", "BLD", "GNL", "FSB"}


def test_a_short_window_survives_the_bad_ticks(reference):
    config = {
        "universes": {"sp600": universe(reference, "sp600")},
        "strategy": {"lookback": 20, "max_gap": 0},
        "execution": {"impact": 0},
        "analyzers": [],
    }
    assert ps.run(config)["sp600"].summary["final_equity"] == pytest.approx(384_239.52, abs=0.005)


@pytest.mark.parametrize(
    ("name", "equity", "unit_pnl"),
    [("sp500", 443_307.46, 0.152), ("sp400", 408_564.46, -1.992), ("sp600", 369_503.58, -3.403)],
)
def test_the_default_runs(reference, name, equity, unit_pnl):
    result = ps.run({"universes": {name: universe(reference, name)}, "analyzers": []})[name]
    assert result.summary["final_equity"] == pytest.approx(equity, abs=0.005)
    assert result.summary["unit_pnl_annual"] == pytest.approx(unit_pnl, abs=5e-4)
    assert result.daily["benchmark_return"].abs().max() < 0.06  # junk prices once made a day of 974% in sp600


def test_statistics_start_when_enough_symbols_have_listed(reference):
    path = reference / "data/prices/sp500_2000_2020.parquet"
    universes = {"few": {"path": path, "members": list(ps.read_prices(path).symbols[:110])}}
    summary = ps.run({"universes": universes, "analyzers": []})["few"].summary
    assert summary["first_decision"] == "2010-12-29"
    assert summary["cagr"] == pytest.approx(-0.13, abs=0.005)
