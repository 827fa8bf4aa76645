"""The analyzers beyond the defaults, each against a direct calculation."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.stats
import statsmodels.api as sm

import oracle
import pca_strategies as ps
from markets import SMALL, backtest, clean_market, dirty_market, long_table, opens_for

CLOSES = clean_market(0, symbols=20, bars=120)
RETURNS = CLOSES.pct_change()


@pytest.fixture(scope="module", params=["covariance", "correlation"])
def matrix(request):
    return request.param


@pytest.fixture(scope="module")
def result(matrix):
    return backtest(CLOSES, {"matrix": matrix}, analyzers="all")


def held_and_model(result, t, matrix):
    shares = result.fills[result.fills["date"] <= CLOSES.index[t]].groupby("symbol")["shares"].sum()
    weights = shares.reindex(CLOSES.columns, fill_value=0) * CLOSES.iloc[t] / result.daily["equity"][t]
    window = RETURNS.to_numpy()[t - 18 : t + 1]
    values, vectors, scale, _ = oracle.decompose(window, 2, matrix)
    ranks = result.eigen_stability[result.eigen_stability["date"] == CLOSES.index[t]]["rank"].to_numpy() - 1
    return weights.to_numpy(), values[ranks], vectors[:, ranks], scale, window


@pytest.mark.parametrize("t", [30, 77])
def test_attribution_by_component_and_side(result, matrix, t):
    weights, _, vectors, scale, _ = held_and_model(result, t, matrix)
    returns, row = RETURNS.to_numpy()[t + 1], result.attribution.iloc[t + 1]
    parts = (weights * scale) @ vectors * ((returns / scale) @ vectors)
    np.testing.assert_allclose(row[["component_1", "component_2"]].astype(float), parts, rtol=1e-7)
    assert row["long"] == pytest.approx(np.maximum(weights, 0) @ returns)
    assert row["residual"] == pytest.approx(weights @ returns - parts.sum())


@pytest.mark.parametrize("engine", ["panel", "feeds"])
@pytest.mark.parametrize("fill", ["next_close", "same_close"])
def test_each_part_of_the_attribution_on_every_bar_of_a_market_with_gaps(engine, fill):
    closes = clean_market(6)
    closes.iloc[:30, 0] = closes.iloc[40:43, 1] = closes.iloc[60:62, 2] = np.nan
    result = backtest(closes, execution={"engine": engine, "fill": fill}, analyzers=["attribution", "eigen_stability"])
    shares = result.fills.pivot(index="date", columns="symbol", values="shares").reindex_like(closes).fillna(0).cumsum()
    held = (shares * closes.ffill()).fillna(0).div(result.daily["equity"].to_numpy(), axis=0)
    returns, ranks = closes.ffill().pct_change().fillna(0), result.eigen_stability.set_index("date")["rank"]
    for t in range(20, len(closes) - 1):
        window, weights, following = oracle.eligible(closes, t, 20), held.iloc[t], returns.iloc[t + 1]
        vectors = oracle.decompose(window.to_numpy(), 2)[1][:, ranks[closes.index[t]].to_numpy() - 1]
        parts = (weights[window.columns] @ vectors) * (following[window.columns] @ vectors)
        sides = [weights.clip(lower=0) @ following, weights.clip(upper=0) @ following]
        row = result.attribution.iloc[t + 1][["component_1", "component_2", "residual", "long", "short"]]
        np.testing.assert_allclose(row.astype(float), [*parts, sum(sides) - sum(parts), *sides], atol=1e-10)


@pytest.mark.parametrize("engine", ["panel", "feeds"])
@pytest.mark.parametrize("fill", ["next_close", "next_open", "same_close"])
def test_attribution_sums_to_the_net_return_on_a_dirty_market(engine, fill):
    closes, execution = dirty_market(4), {"engine": engine, "fill": fill, "delisting_return": -0.3}
    prices = long_table(closes, open=opens_for(closes))
    result = backtest(prices, execution=execution, analyzers="all")
    for parts in (["component_1", "component_2", "residual", "costs"], ["long", "short", "costs"]):
        np.testing.assert_allclose(result.attribution[parts].sum(axis=1), result.daily["return"], atol=1e-12)
    assert result.attribution_by_symbol["net"].sum() == pytest.approx(result.summary["final_equity"] - 1e6)
    long_only = backtest(prices, execution=execution, portfolio={"sides": "long"}, analyzers=["attribution"])
    np.testing.assert_allclose(long_only.attribution["short"], 0, atol=1e-14)


def test_sectors_sum_up_their_symbols_and_describe_the_components(tmp_path):
    closes = CLOSES.copy()
    closes.iloc[:, :4] *= np.random.default_rng(1).lognormal(0, 0.2, (120, 1))
    closes.to_csv(tmp_path / "prices.csv")
    (tmp_path / "sectors.csv").write_text(
        "symbol,sector\n" + "".join(f"{name},Energy\n" for name in closes.columns[:4])
    )
    universe = {"path": tmp_path / "prices.csv", "sectors": tmp_path / "sectors.csv"}
    result = ps.run({"universes": {"a": universe}, "strategy": SMALL, "analyzers": "all"})["a"]
    assert result.attribution_by_sector["sector"].tolist() == ["Energy", "Unknown"]
    assert result.attribution_by_sector["net"][0] == pytest.approx(result.attribution_by_symbol["net"][:4].sum())
    first = result.components.iloc[0]
    assert set(first["highest"].split(", ")[:4]) == set(closes.columns[:4])
    assert first["sectors"].startswith(("Energy +9", "Energy +100"))


def test_factor_risk(result, matrix):
    weights, *_, window = held_and_model(result, 50, matrix)
    model, forecasts = ps.risk_model(pd.DataFrame(window)), result.risk_forecast
    common, specific = (model.loadings @ model.loadings.T).to_numpy(), np.diag(model.specific_variances)
    row, before = forecasts.iloc[50 - 19], forecasts.iloc[: 50 - 19].query("forecast_volatility > 0")
    squares = (before["next_return"] / before["forecast_volatility"] * before["multiplier"]) ** 2 * 252
    ages = 0.5 ** (np.arange(len(squares), -1, -1) / 42) * np.r_[5, np.ones(len(squares))]
    assert row["multiplier"] == pytest.approx(np.sqrt(np.average([1, *squares], weights=ages)))
    for name, covariance in (("factor", common), ("specific", specific), ("forecast", common + specific)):
        assert row[f"{name}_volatility"] == pytest.approx(
            row["multiplier"] * np.sqrt(252 * weights @ covariance @ weights)
        )
    gross = result.daily["pnl"] / result.daily["equity"].shift()
    assert row["realised_volatility"] == pytest.approx(gross[51:72].std() * np.sqrt(252))
    equity = result.daily["equity"][19:].repeat(2).to_numpy()
    np.testing.assert_allclose(result.factor_exposures["shock_money"], result.portfolio_shocks["shock"] * equity)


@pytest.mark.parametrize("fill", ["next_close", "next_open"])
def test_information_coefficients_against_scipy(fill):
    closes = CLOSES.round(0).mask(np.random.default_rng(0).random(CLOSES.shape) < 0.01)  # ties and gaps
    opens = opens_for(closes)
    result = backtest(long_table(closes, open=opens), execution={"fill": fill}, analyzers="all")
    scores = result.scores.pivot(index="date", columns="symbol", values="score")
    for row in result.information_coefficient.iloc[::17].itertuples():
        prices = opens if fill == "next_open" and row.lag > 1 else closes
        later = (prices / prices.shift() - 1).shift(-row.lag).loc[row.date]
        assert row.ic == pytest.approx(scipy.stats.spearmanr(scores.loc[row.date], later, nan_policy="omit")[0])
        assert row.tradable == (row.lag > 1)


def test_quintile_returns(result):
    scores = result.scores[result.scores["date"] == CLOSES.index[40]].set_index("symbol")["score"]
    expected = RETURNS.iloc[42].groupby(pd.qcut(scores, 5, labels=False)).mean()
    np.testing.assert_allclose(result.quintile_returns.iloc[21, 1:].astype(float), expected)


def test_the_analyzers_change_no_decision(result, matrix):
    assert result.daily.equals(backtest(CLOSES, {"matrix": matrix}, analyzers=[]).daily)


def test_absorption_angles_and_gaps_as_symbols_come_and_go():
    closes = oracle.on_calendar(dirty_market(2, symbols=130, bars=190))
    result = backtest(closes, {"lookback": 100, "n_factors": 3})

    def model(t):
        returns = oracle.eligible(closes, t, 100)
        values, vectors, _, trace = oracle.decompose(returns.to_numpy(), 4)
        return values, pd.DataFrame(vectors[:, :3], returns.columns), trace

    values, today, trace = model(len(closes) - 1)
    last = result.factor_structure.iloc[-1]
    assert last["absorption_ratio"] == pytest.approx(values[:3].sum() / trace)
    for lag in (1, 21, 63):
        ours, theirs = today.align(model(len(closes) - 1 - lag)[1], join="inner", axis=0)
        assert last[f"angle_{lag}"] == pytest.approx(np.degrees(scipy.linalg.subspace_angles(ours, theirs).max()))
    ranks = result.eigen_stability["rank"].tail(3) - 1
    np.testing.assert_allclose(result.eigen_gaps["gap"].tail(3), (1 - values[1:] / values[:-1])[ranks], atol=1e-4)


def test_a_swap_and_a_replacement_are_dated():
    returns = np.random.default_rng(0).normal(0, [0.02, 0.008, *[0.001] * 4], (90, 6))
    returns[70, 1], returns[80, 2] = 0.5, 0.9
    closes = pd.DataFrame(np.cumprod(1 + returns, axis=0), CLOSES.index[:90], CLOSES.columns[:6])
    events = backtest(closes, {"lookback": 60}).eigen_events
    assert events[["date", "component", "event", "rank"]].to_numpy().tolist() == [
        [CLOSES.index[70], 1, "swap", 2],
        [CLOSES.index[70], 2, "swap", 1],
        [CLOSES.index[80], 1, "replaced", 1],
        [CLOSES.index[80], 2, "swap", 2],
    ]


@pytest.mark.parametrize("benchmark", [None, "S019", "index.csv"])
def test_alpha_and_beta_against_statsmodels(tmp_path, monkeypatch, benchmark):
    monkeypatch.chdir(tmp_path)
    CLOSES.to_csv("prices.csv")
    CLOSES["S019"].rename("Close").to_csv("index.csv")
    universes = {"a": {"path": "prices.csv", "benchmark": benchmark}}
    result = ps.run({"universes": universes, "strategy": SMALL, "portfolio": {"sides": "long"}})["a"]
    market = (RETURNS["S019"] if benchmark else RETURNS.mean(axis=1)).to_numpy()[20:]
    fit = sm.OLS(result.daily["return"].to_numpy()[20:], sm.add_constant(market)).fit(
        cov_type="HAC", cov_kwds={"maxlags": 4}
    )
    figures = [result.summary[name] for name in ("alpha", "beta", "alpha_error", "beta_error")]
    np.testing.assert_allclose(figures, np.append(fit.params, fit.bse) * [252, 1, 252, 1])
    assert result.summary["symbols"] == (19 if benchmark == "S019" else 20)


def test_the_unit_pnl_that_cannot_be_traded(reference):
    universes = {"a": {"path": reference / "data/prices/sp500.parquet"}}
    figures = ps.run({"universes": universes, "analyzers": ["signal_quality"]})["a"].summary["analyzers"]
    assert figures["signal_quality"]["unit_pnl_annual_not_tradable"] == pytest.approx(3.76, abs=0.005)


def test_the_equal_weighted_benchmark_books_a_move_across_a_gap():
    closes = CLOSES.copy()
    closes.iloc[50, 0] = np.nan
    expected = closes.ffill().pct_change().mean(axis=1)
    np.testing.assert_allclose(backtest(closes).daily["benchmark_return"][1:], expected[1:])


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (CLOSES["S000"].iloc[[0, 60, -1]], "on only 2% of"),
        (CLOSES["S000"] * np.where(np.arange(120) == 60, 100, 1), "halves or doubles"),
        (CLOSES["S000"][:60], "Give it more history"),
    ],
)
def test_a_benchmark_that_would_bend_beta_is_refused(tmp_path, index, message):
    CLOSES.to_csv(tmp_path / "prices.csv")
    index.rename("Close").to_csv(tmp_path / "index.csv")
    universe = {"path": tmp_path / "prices.csv", "benchmark": tmp_path / "index.csv"}
    with pytest.raises(ps.DataError, match=message):
        ps.run({"universes": {"a": universe}, "strategy": SMALL})
